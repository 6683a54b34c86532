package flow

import (
	"slices"

	"github.com/flowgrad/flowgrad/autograd"
	"github.com/flowgrad/flowgrad/nn"
	"github.com/flowgrad/flowgrad/nn/optim"
)

// A MuonUser is a Network or a Learner that has matrices for [optim.Muon] to train, if Plan.MuonScale is set.
type MuonUser interface {
	MuonWeights() []*autograd.Param[float32]
}

// MuonWeights returns those of the model's network, if that is a MuonUser.
func (m *Model) MuonWeights() []*autograd.Param[float32] {
	if user, ok := m.network.(MuonUser); ok {
		return user.MuonWeights()
	}
	return nil
}

// MaxMuonRate caps Muon's peak learning rate. Its step keeps one spectral norm however small the gradient
// is, so with a larger rate the residual blocks, which have no normalization, amplify their input without bound.
const MaxMuonRate = 0.01

// newDefaultOptimizer returns the plan's optimizer, which also updates the EMA, and its parts by the prefix of their state.
func newDefaultOptimizer(learner Learner, plan Plan, average *optim.Average[float32]) (AnyOptimizer, map[string]AnyOptimizer) {
	var muonWeights []*autograd.Param[float32]
	if user, ok := learner.(MuonUser); ok && plan.MuonScale > 0 {
		muonWeights = user.MuonWeights()
	}
	matrices, others := learner.Params().Partition(func(p nn.NamedParam[float32]) bool { return slices.Contains(muonWeights, p.Param) })
	adam := optim.NewAdamW(others, plan.Rate)
	adam.Beta2, adam.WeightDecay, adam.MaxNorm, adam.Average = 0.99, plan.WeightDecay, plan.MaxNorm, average
	if len(matrices) == 0 {
		return adam, map[string]AnyOptimizer{"adam.": adam}
	}
	scale := min(plan.MuonScale, MaxMuonRate/plan.Rate)
	muon := optim.NewMuon(matrices, plan.Rate*scale)
	muon.Momentum, muon.WeightDecay, muon.MatchAdamRMS = 0.9, plan.WeightDecay, true
	groups := optim.NewGroups(optim.Group[float32]{Optimizer: muon, RateScale: scale}, optim.Group[float32]{Optimizer: adam, RateScale: 1})
	return groups, map[string]AnyOptimizer{"adam.": adam, "muon.": muon}
}
