package localcluster

import "testing"

func TestWithKeyKeepsAllElse(t *testing.T) {
	for before, after := range map[string]string{
		"# listen = 'old'\nipc_listen = 'a'\nlisten = 'b' # mine\n": "# listen = 'old'\nipc_listen = 'a'\nlisten = \"new\" # mine\n",
		"\ufeff  \"listen\"=\"\"\"b\"\"\"\r\nrack = 'r'\r\n":        "  \"listen\"=\"new\"\r\nrack = 'r'\r\n",
		"listen = ''\nrack = 'r'\n":                                 "listen = \"new\"\nrack = 'r'\n",
		"listen = 1_000 # a number\n":                               "listen = \"new\" # a number\n",
		"listen = [\"[::1]:1\", # a ]\n 'b']\n[queues]\n":           "listen = \"new\"\n[queues]\n",
		"[[disk]]\npath = 'listen'\n":                               "listen = \"new\"\n[[disk]]\npath = 'listen'\n",
	} {
		if got := string(withKey([]byte(before), "listen", `"new"`)); got != after {
			t.Errorf("%q became %q, want %q", before, got, after)
		}
	}
}
