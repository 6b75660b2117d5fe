package facts

import "time"

// Trend is growth that has gone on without a break.
type Trend struct {
	// Rate is in bytes a second. It is that of the slowest part of the time.
	Rate   float64
	Lasted time.Duration
}

// Trends are those over longer and longer times up to now.
type Trends []Trend

// TrendWindow is the longest that a trend looks back.
const TrendWindow = 512 * time.Second

// A forecast looks ahead at most so many times as far as the growth has lasted.
const (
	DatabaseReach = 30
	// DiskReach is less, because other programs share the disk, and their bursts say little of the next hour.
	DiskReach = 10
)

// Forecast is when some room will be used up.
type Forecast struct {
	Trend
	Left time.Duration
}

// FullSoon returns the earliest forecast of the trends that use the room up within their reach, and within FullWithin.
func (ts Trends) FullSoon(room int64, reach int) (forecast Forecast, isFullSoon bool) {
	for _, trend := range ts {
		seconds := float64(max(room, 0)) / trend.Rate
		horizon := min(FullWithin, time.Duration(reach)*trend.Lasted)
		if seconds < horizon.Seconds() && (!isFullSoon || seconds < forecast.Left.Seconds()) {
			forecast, isFullSoon = Forecast{trend, time.Duration(seconds * float64(time.Second))}, true
		}
	}
	return forecast, isFullSoon
}

// batchWindow is the longest window in which growth may seem to rest between the batches of a steady writer.
const batchWindow = 32 * time.Second

// trendsOf doubles the window until the readings run out, or until the growth has a break in it.
func trendsOf(readings []Reading, value func(Reading) float64) (trends Trends) {
	for window := rateWindow; window <= TrendWindow; window *= 2 {
		within := Recent(readings, window)
		trend := Trend{Rate: steadyRate(within, value), Lasted: within[len(within)-1].At.Sub(within[0].At)}
		isLonger := len(trends) == 0 || trend.Lasted > trends[len(trends)-1].Lasted
		if trend.Rate == 0 && window > batchWindow || !isLonger {
			break
		}
		if trend.Rate > 0 {
			trends = append(trends, trend)
		}
	}
	return trends
}

// steadyRate is the lowest of the rates in the parts of the readings, so that one leap is no trend.
// It takes three readings or more.
func steadyRate(readings []Reading, value func(Reading) float64) float64 {
	gaps := len(readings) - 1
	parts := min(max(gaps/2, 2), 4)
	lowest := rate(readings, value)
	for part := range parts {
		lowest = min(lowest, rate(readings[gaps*part/parts:gaps*(part+1)/parts+1], value))
	}
	return max(0, lowest)
}
