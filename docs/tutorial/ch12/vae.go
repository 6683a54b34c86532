package main

import (
	"github.com/flowgrad/flowgrad/autograd"
	"github.com/flowgrad/flowgrad/flow"
	"github.com/flowgrad/flowgrad/flow/dataset"
	"github.com/flowgrad/flowgrad/nn"
	"github.com/flowgrad/flowgrad/nn/optim"
	"github.com/flowgrad/flowgrad/tensor"
)

const pixelCount, latentSize = 28 * 28, 16

// A vae is a variational autoencoder.
type vae struct{ encoder, decoder nn.Sequential[float32] }

func newVAE(rng *tensor.RNG) vae {
	newMLP := func(inputSize, outputSize int) nn.Sequential[float32] {
		const width = 256
		return nn.Sequential[float32]{
			nn.NewLinear[float32](rng, inputSize, width), nn.SiLU[float32](),
			nn.NewLinear[float32](rng, width, width), nn.SiLU[float32](),
			nn.NewLinear[float32](rng, width, outputSize),
		}
	}
	return vae{encoder: newMLP(pixelCount, 2*latentSize), decoder: newMLP(latentSize, pixelCount)}
}

// encode samples a latent from q(z|x) for each image, and returns it with the parameters of q.
func (v vae) encode(images flow.Var, rng *tensor.RNG) (latent, mean, logVariance flow.Var) {
	halves := v.encoder.Forward(images).Chunk(1, 2)
	mean, logVariance = halves[0], halves[1]
	noise := images.Tape().Const(tensor.Normal[float32](rng, mean.Shape()...))
	return mean.Add(logVariance.Scale(0.5).Exp().Mul(noise)), mean, logVariance // the reparameterization trick
}

// computeLoss returns the reconstruction loss plus klWeight times the KL divergence, per image.
func (v vae) computeLoss(images flow.Var, klWeight float32, rng *tensor.RNG) flow.Var {
	latent, mean, logVariance := v.encode(images, rng)
	targets := images.Shift(1).Scale(0.5) // from [−1, 1] to probabilities
	reconstruction := nn.BCEWithLogits(v.decoder.Forward(latent), targets).Scale(pixelCount)
	kl := mean.Square().Add(logVariance.Exp()).Sub(logVariance).Shift(-1).Sum(1).Mean().Scale(0.5)
	return reconstruction.Add(kl.Scale(klWeight))
}

// decode returns the mean image of p(x|z), from −1 to 1: 2·sigmoid(logit) − 1 = tanh(logit/2).
func (v vae) decode(latents flow.Tensor) flow.Tensor {
	return nn.Predict(v.decoder, latents).Scale(0.5).Tanh()
}

// readImages returns a matrix with the images at the given indices in its rows.
func readImages(digits *dataset.Images, indices []int) flow.Tensor {
	images := tensor.Zeros[float32](len(indices), pixelCount)
	for row, index := range indices {
		digits.Example(index, images.Row(row))
	}
	return images
}

// trainVAE returns the model, and the loss of its last step.
func trainVAE(digits *dataset.Images, klWeight float32, stepCount int) (model vae, loss float32) {
	const batchSize = 128
	rng, tape, indices := tensor.NewRNG(1), autograd.NewTape[float32](), make([]int, batchSize)
	model = newVAE(rng)
	adam, schedule := optim.NewAdam(nn.ParamsOf[float32](model), 0), optim.Cosine(4e-3, 0, stepCount).WithWarmup(100)
	tape.SetPrecision(tensor.TrainingPrecision())
	for step := range stepCount {
		for i := range indices {
			indices[i] = rng.IntN(digits.Len())
		}
		tape.Reset()
		adam.Rate = schedule(step)
		loss = optim.TrainBatch(adam, tape, batchSize, func() flow.Var {
			return model.computeLoss(tape.Const(readImages(digits, indices)), klWeight, rng)
		})
	}
	return model, loss
}

// encodeAll returns one latent for each digit, with its label.
func (v vae) encodeAll(digits *dataset.Images) flow.Points {
	rng, tape := tensor.NewRNG(2), autograd.NewInferenceTape[float32]()
	var latents []flow.Tensor
	for batch := range nn.Minibatches(nil, digits.Len(), 500) {
		tape.Reset()
		latent, _, _ := v.encode(tape.Const(readImages(digits, batch)), rng)
		latents = append(latents, latent.Value())
	}
	return flow.Points{X: tensor.Concat(0, latents...), Labels: digits.Labels}
}
