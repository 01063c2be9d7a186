// lanewise/onnxruntime
import ort from '../index.js';

export type * from '../onnxruntime/index.js';
export default ort;
export import env = ort.env;
export import InferenceSession = ort.InferenceSession;
export import LoraAdapter = ort.LoraAdapter;
export import Tensor = ort.Tensor;
export const { registerBackend, TRACE, TRACE_EVENT_BEGIN, TRACE_EVENT_END, TRACE_FUNC_BEGIN, TRACE_FUNC_END } = ort;
