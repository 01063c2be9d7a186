// lanewise/onnxruntime
export {
  default,
  env,
  type Env,
  type Fetches,
  InferenceSession,
  type InferenceSessionOptions,
  Tensor,
  type ValueMetadata,
} from '../index.js';
