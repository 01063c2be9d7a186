// lanewise/onnxruntime
export { Tensor } from '../index.js';
