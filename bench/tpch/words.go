package tpch

import "strings"

var (
	regions = []string{"AFRICA", "AMERICA", "ASIA", "EUROPE", "MIDDLE EAST"}
	nations = []struct {
		name   string
		region int64
	}{
		{"ALGERIA", 0}, {"ARGENTINA", 1}, {"BRAZIL", 1}, {"CANADA", 1}, {"EGYPT", 4}, {"ETHIOPIA", 0}, {"FRANCE", 3},
		{"GERMANY", 3}, {"INDIA", 2}, {"INDONESIA", 2}, {"IRAN", 4}, {"IRAQ", 4}, {"JAPAN", 2}, {"JORDAN", 4}, {"KENYA", 0},
		{"MOROCCO", 0}, {"MOZAMBIQUE", 0}, {"PERU", 1}, {"CHINA", 2}, {"ROMANIA", 3}, {"SAUDI ARABIA", 4}, {"VIETNAM", 2},
		{"RUSSIA", 3}, {"UNITED KINGDOM", 3}, {"UNITED STATES", 1},
	}

	segments     = []string{"AUTOMOBILE", "BUILDING", "FURNITURE", "MACHINERY", "HOUSEHOLD"}
	priorities   = []string{"1-URGENT", "2-HIGH", "3-MEDIUM", "4-NOT SPECIFIED", "5-LOW"}
	instructions = []string{"DELIVER IN PERSON", "COLLECT COD", "NONE", "TAKE BACK RETURN"}
	modes        = []string{"REG AIR", "AIR", "RAIL", "SHIP", "TRUCK", "MAIL", "FOB"}

	grades    = []string{"STANDARD", "SMALL", "MEDIUM", "LARGE", "ECONOMY", "PROMO"}
	finishes  = []string{"ANODIZED", "BURNISHED", "PLATED", "POLISHED", "BRUSHED"}
	metals    = []string{"TIN", "NICKEL", "BRASS", "STEEL", "COPPER"}
	packSizes = []string{"SM", "LG", "MED", "JUMBO", "WRAP"}
	packs     = []string{"CASE", "BOX", "BAG", "JAR", "PKG", "PACK", "CAN", "DRUM"}

	// None of the eight queries looks at these, which are fewer than the specification's.
	colours = strings.Fields("almond azure beige black blue brown coral cream cyan forest green grey honeydew indian ivory khaki " +
		"lavender lemon lime magenta maroon navy olive orange orchid peach pink plum purple red rose salmon sienna tan violet white yellow")
	sentence = [][]string{
		strings.Fields("regular final special pending express ironic even bold silent unusual careful quiet"),
		strings.Fields("packages requests accounts deposits foxes ideas theodolites instructions excuses platelets"),
		strings.Fields("sleep wake are cajole haggle nag use boost affix detect integrate"),
		strings.Fields("carefully quickly furiously slyly blithely fluffily, evenly. finally. boldly!"),
	}
)

// makeProse returns the text that comments are cut from.
func makeProse() string {
	var prose strings.Builder
	for d := dice(0); prose.Len() < 1<<20; {
		for _, words := range sentence {
			prose.WriteString(d.pick(words) + " ")
		}
	}
	return prose.String()
}
