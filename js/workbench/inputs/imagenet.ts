/** The mean and standard deviation of ImageNet's pictures, which many models expect to be taken out. */
export const IMAGENET = { mean: [123.675, 116.28, 103.53], scale: [1 / 58.395, 1 / 57.12, 1 / 57.375] };
