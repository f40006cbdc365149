package column

// MicrosPerDay converts between dates and timestamps.
const MicrosPerDay = 24 * 60 * 60 * 1_000_000

// The dates that have a text are those of the years 0 to 9999.
const MinDate, MaxDate = -719_528, 2_932_896

// The calendar is the Gregorian one, at all times. It is reckoned in years that start in
// March, so that a leap day comes last, from so long ago that nothing is negative.
const (
	eraYears, eraDays = 400, 146_097
	pastEras          = 1 << 30
	daysTo1970        = pastEras*eraDays + 719_468
)

// Days returns the date of a day in a month from 1 to 12. Days beyond the month's
// ends are those of the months around it.
func Days(year, month, day int) int64 {
	early := (month - 3) >> 63 // -1 in January and February
	y, m := uint64(year+early+pastEras*eraYears), uint32(month-3+early&12)
	centuries := y / 100
	return int64(y*1461/4-centuries+centuries/4) + int64((979*m+15)/32) + int64(day-1) - daysTo1970
}

// CivilDate is the inverse of [Days].
func CivilDate(days int64) (year, month, day int) {
	quarters := 4*uint64(days+daysTo1970) + 3
	centuries, ofCentury := quarters/eraDays, quarters%eraDays|3
	year, ofYear := int(100*centuries+ofCentury/1461)-pastEras*eraYears, int(ofCentury%1461/4)
	month = (5*ofYear + 2) / 153
	if day = ofYear - (153*month+2)/5 + 1; month >= 10 {
		return year + 1, month - 9, day
	}
	return year, month + 3, day
}

// DaysIn returns the length of a month from 1 to 12.
func DaysIn(year, month int) int {
	if month == 2 && year%4 == 0 && (year%100 != 0 || year%400 == 0) {
		return 29
	}
	return int(usualDays[month])
}

// usualDays has an element for any month of two digits, so that one look-up checks both.
var usualDays = [256]uint8{0, 31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31}

// SplitTimestamp returns a timestamp's date, and the microseconds since its midnight.
func SplitTimestamp(micros int64) (days, ofDay int64) {
	if days, ofDay = micros/MicrosPerDay, micros%MicrosPerDay; ofDay < 0 {
		return days - 1, ofDay + MicrosPerDay
	}
	return days, ofDay
}
