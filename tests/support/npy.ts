export { parseNpy, type TensorParts } from '../../js/cli/files/npy.js';
