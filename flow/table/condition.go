package table

// A condition says what is known of a row. It has a flag for each coordinate of a point, and then each known normal score.
// A flag of 0 leaves the coordinate noisy, so zeros are the condition ∅.
const (
	excludedFlag = 1  // of a level that the cell does not have
	knownFlag    = 1  // of a normal score
	hiddenFlag   = -1 // of a coordinate that the network must ignore, which marginalizes its column out
)

func (s *schema) getConditionSize() int { return s.getDim() + s.valueCount }

// observe records in a condition that a column's cell has a code.
func (s *schema) observe(condition []float32, c *column, known code) {
	flags := c.getLevels(condition)
	for i := range flags {
		if i != int(known.level) {
			flags[i] = excludedFlag
		}
	}
	if c.isContinuous(int(known.level)) {
		condition[s.levelCount+c.valueOffset] = knownFlag
		condition[s.getDim()+c.valueOffset] = float32(toNormal(float64(known.low+known.high) / 2))
	}
}

// hide records in a condition that nothing is known of a column, not even its noisy coordinates.
func (s *schema) hide(condition []float32, c *column) {
	flags := c.getLevels(condition)
	for i := range flags {
		flags[i] = hiddenFlag
	}
	if c.Quantiles != nil {
		condition[s.levelCount+c.valueOffset] = hiddenFlag
	}
}
