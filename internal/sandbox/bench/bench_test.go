package bench

import (
	"io"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/vacate/vacate/internal/sandbox/toolchain/need"
)

func TestParseHandler(t *testing.T) {
	for spec, want := range map[string]Handler{
		"/bin/sh run":                {"sh", []string{"/bin/sh", "run"}},
		"sh --workers=5":             {"sh", []string{"sh", "--workers=5"}},
		"NTH tuned=sh --workers=500": {"NTH tuned", []string{"sh", "--workers=500"}},
		"name=":                      {},
		"./missing":                  {},
	} {
		got, err := ParseHandler(spec)
		if !cmp.Equal(got, want) || (err != nil) != (want.Name == "") {
			t.Errorf("%q: got %q %q, %v; want %q %q", spec, got.Name, got.Argv, err, want.Name, want.Argv)
		}
	}
}

func TestEachRowHasItsOwnBestFloor(t *testing.T) {
	const ms = time.Millisecond
	r := Report{
		opts: Options{Nodes: 100, Concurrency: []int{8, 64}},
		floors: []result{
			{singles: []timing{{2 * ms, 30 * ms}}, storms: []timing{{100 * ms, 3000 * ms}}},
			{singles: []timing{{3 * ms, 20 * ms}}, storms: []timing{{200 * ms, 2000 * ms}}},
		},
		handlers: []result{{"h", []timing{{90 * ms, 50 * ms}, {10 * ms, 40 * ms}, {20 * ms, 900 * ms}}, []timing{{1500 * ms, never}}}},
	}
	var out strings.Builder
	if err := r.Print(&out); err != nil {
		t.Fatal(err)
	}
	table, _, _ := strings.Cut(out.String(), "\n\n")
	want := `median                          floor (in flight)   h (x floor)
1 notice: cordoned              2.0 ms (8)          20.0 ms (10.00x)
1 notice: all pods evicted      20.0 ms (64)        50.0 ms (2.50x)
100 notices: all cordoned       100.0 ms (8)        1.50 s (15.00x)
100 notices: all pods evicted   2.00 s (64)         unfinished`
	if diff := cmp.Diff(want, table); diff != "" || r.Complete() {
		t.Errorf("complete = %t, want false; table (-want +got):\n%s", r.Complete(), diff)
	}
}

func TestAHandlerThatDoesNothingGetsNoTime(t *testing.T) {
	_, err := Run(t.Context(), Options{
		Assets: need.ControlPlane(t), Handlers: []Handler{{"idle", []string{"sleep", "60"}}},
		Nodes: 1, Rounds: 1, Singles: 1, Concurrency: []int{1}, Timeout: 200 * time.Millisecond,
	}, io.Discard)
	if err == nil || !strings.Contains(err.Error(), "warm-up") {
		t.Errorf("got %v, want an error about the warm-up node", err)
	}
}
