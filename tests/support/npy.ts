export { parseNpy, type TensorParts } from '../../js/workbench/files/npy.js';
