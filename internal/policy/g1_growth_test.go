package policy

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

func millis(ms float64) time.Duration { return time.Duration(ms * float64(time.Millisecond)) }

// The pauses are from the logs of JVMs with -Xms16m -Xmx256m, as the mutators' milliseconds + the
// pause's = the heap's MiB afterwards. The first is a System.gc(). On 17 and 25 the times are divided
// as the JVM's "short term pause time ratio" has them.
func TestG1GrowsAsHotSpotDidGivenItsPauses(t *testing.T) {
	for _, run := range []struct{ name, jdk, pauses string }{
		{"cache", "8", `
			62+3.0=16 112+5.3=16 9+8.0=16 7+7.4=16 6+10.6=32 21+12.2=64 41+14.0=103 58+19.2=134 59+29.4=159
			66+34.0=179 67+19.1=195 72+42.9=208 75+51.1=218 84+47.9=226 79+55.1=232 77+60.7=237 78+38.6=241
			81+27.2=244 81+43.5=247 90+30.4=249 89+30.1=251 92+39.0=252 93+37.7=253 89+30.9=254 83+26.1=255`},
		{"cache", "17", `
			94.11+2.89=16 55.88+2.12=16 5.41+1.59=16 7.14+5.86=16 3.20+1.80=39 24.22+2.78=39 8.89+3.11=39
			7.46+3.54=39 8.11+4.89=109 64.41+6.59=109 20.81+7.19=109 35.42+15.58=109 22.34+17.66=154
			80.03+17.97=154 31.95+22.05=154 33.22+19.78=154 48.62+20.38=195 76.19+21.80=195 44.64+25.36=195
			48.18+23.82=195 47.52+23.48=216 67.03+19.97=216 54.18+20.82=216 51.65+19.35=216 55.12+22.88=229
			65.37+19.63=229 54.50+14.50=229 53.06+10.94=229 50.29+11.71=236 58.03+11.97=236`},
		{"churn", "17", `
			67.86+3.14=16 31.72+1.28=16 4.13+0.87=16 1.52+0.48=16 1.96+1.04=32 14.76+1.24=32 3.10+0.90=32
			3.39+0.61=32 3.06+1.94=78 53.50+1.50=78 8.73+1.27=78 7.83+1.17=78 8.79+1.21=78 7.27+1.73=121
			59.54+1.46=121 13.62+1.38=121 11.81+1.19=121 16.10+0.90=121 15.15+0.85=121 15.17+0.83=121
			14.24+0.76=121 14.10+0.90=121 15.10+0.90=121 14.16+0.84=121 15.07+0.93=121 14.18+0.82=121
			15.10+0.90=121 14.17+0.83=121 14.13+0.87=121 15.01+0.99=121`},
		{"cache", "25", `
			77.86+5.14=16 43.60+1.40=16 7.25+1.75=16 9.23+1.77=16 2.52+2.48=32 21.88+2.12=32 9.76+2.24=32
			4.79+3.21=32 10.12+4.88=96 57.88+6.12=96 17.45+6.55=96 17.66+6.34=96 18.39+6.61=142 60.15+7.85=142
			27.49+8.51=142 28.55+15.45=142 28.14+14.86=173 62.52+16.48=173 39.88+16.12=173 41.81+17.19=173
			47.93+17.07=200 72.94+18.06=200 44.31+17.69=200 46.05+17.95=200 44.10+20.90=216 67.65+20.35=216
			57.10+19.90=216 49.27+24.73=216 64.69+22.31=229 67.41+22.59=229 52.43+23.57=229`},
	} {
		rules := g1Rules(t, "initial-heap=16m heap=256m jdk="+run.jdk)
		growth := rules.NewGrowth()
		regions := rules.InitialRegions
		for i, pause := range strings.Fields(run.pauses) {
			var mutated, paused float64
			var want int
			if _, err := fmt.Sscanf(pause, "%g+%g=%d", &mutated, &paused, &want); err != nil {
				t.Fatal(err)
			}
			if i == 0 {
				growth.AfterFull(millis(mutated), millis(paused))
				continue
			}
			regions = growth.AfterYoung(millis(mutated), millis(paused), regions)
			if regions != want {
				t.Errorf("%s on JDK %s: %d MiB after pause %d, and HotSpot had %d", run.name, run.jdk, regions, i, want)
			}
		}
	}
}

func TestG1GrowsByHowFarPausesMissTheGoal(t *testing.T) {
	for _, c := range []struct {
		given    string
		regions  int
		percents []float64 // of the time, a pause each
		want     int
	}{
		{"", 18, []float64{6.04, 2.59, 3.86, 8.29}, 26}, // as JDK 25 logged it
		{"", 18, []float64{50, 50, 50}, 18},
		{"", 18, []float64{50, 50, 50, 50}, 54},
		{"", 78, []float64{8, 8, 8, 8}, 80},
		{"", 78, []float64{7, 7, 7, 7}, 78},
		{"gc-time-ratio=4", 78, []float64{19, 19, 19, 19}, 78},
		{"gc-time-ratio=0", 78, []float64{8, 8, 8, 8}, 80},
		{"", 78, []float64{8, 8, 8, 1, 1, 1, 1, 1, 1, 1, 1, 8}, 78}, // the window closed
		{"", 78, []float64{8, 1, 1, 1, 1, 1, 1, 1, 1, 1, 99}, 83},   // ten pauses together
		{"initial-heap=128m", 8, []float64{8, 8, 8, 8}, 68},         // halfway back to where it began
		{"", 127, []float64{50, 50, 50, 50, 50, 50, 50, 50}, 128},
	} {
		growth := g1Rules(t, "heap=128m initial-heap=8m min-heap-size=8m "+c.given).NewGrowth()
		regions := c.regions
		for _, percent := range append(c.percents, 0) { // it decides a pause late
			regions = growth.AfterYoung(millis(100-percent), millis(percent), regions)
		}
		if regions != c.want {
			t.Errorf("%+v: it has %d regions", c, regions)
		}
	}
}

func TestG1ResizesToTheFreeRatios(t *testing.T) {
	for _, c := range []struct {
		given string
		use   G1Use
		want  int
	}{
		{"", G1Use{Regions: 100, Used: 45}, 100},
		{"", G1Use{Regions: 100, Used: 90}, 150},
		{"", G1Use{Regions: 200, Used: 190}, 256},
		{"", G1Use{Regions: 200, Used: 30}, 100},
		{"", G1Use{Regions: 200, Used: 1}, 16},
		{"", G1Use{Regions: 200, Used: 30, Eden: 15, Remark: true}, 100},
		{"jdk=25", G1Use{Regions: 200, Used: 30, Eden: 15, Remark: true}, 50},
		{"jdk=25", G1Use{Regions: 200, Used: 30, Eden: 29, Remark: true}, 30},
		{"jdk=25", G1Use{Regions: 100, Used: 30, Wanted: 60}, 150},
		{"jdk=8", G1Use{Regions: 200, Used: 30, Remark: true}, 200},
		{"jdk=8", G1Use{Regions: 200, Used: 30}, 100},
		{"max-heap-free=100", G1Use{Regions: 200, Used: 1}, 200},
		{"min-heap-free=100 max-heap-free=100", G1Use{Regions: 20, Used: 1}, 256},
		{"min-heap-free=0 max-heap-free=0", G1Use{Regions: 200, Used: 30}, 30},
		{"initial-heap=256m", G1Use{Regions: 256, Used: 1}, 256},
	} {
		if got := g1Rules(t, "heap=256m initial-heap=16m "+c.given).Resized(c.use); got != c.want {
			t.Errorf("%+v: it has %d regions", c, got)
		}
	}
}
