// onnxruntime's exports that concern only its own engine.
import { LanewiseError } from '../errors.js';

function ignore(...args: unknown[]): void;
function ignore(): void {
  // Lanewise has one engine, and `Session.profile` times it.
}

export {
  ignore as registerBackend,
  ignore as TRACE,
  ignore as TRACE_EVENT_BEGIN,
  ignore as TRACE_EVENT_END,
  ignore as TRACE_FUNC_BEGIN,
  ignore as TRACE_FUNC_END,
};

export interface LoraAdapter {
  release(): Promise<void>;
}

export interface LoraAdapterFactory {
  create(file: string | Uint8Array): Promise<LoraAdapter>;
}

export const LoraAdapter: LoraAdapterFactory = {
  create() {
    const message = "Lanewise reads no adapter files. Merge the adapter into the model's weights.";
    return Promise.reject(new LanewiseError('UNSUPPORTED', message));
  },
};
