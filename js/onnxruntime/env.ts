/** onnxruntime-web's global settings. Those that are not described here are accepted and have no effect. */
export interface Env {
  logLevel: 'verbose' | 'info' | 'warning' | 'error' | 'fatal';
  debug?: boolean;
  /** There is no `web`: clients that see one fetch that version of onnxruntime's own wasm file. */
  readonly versions: { readonly common: string };
  readonly wasm: {
    /** The `threads` option of sessions created from now on; 0 for the default. */
    numThreads?: number | undefined;
    /** Their `worker` option. */
    proxy?: boolean | undefined;
    [other: string]: unknown;
  };
  readonly webgl: Record<string, unknown>;
  readonly webgpu: Record<string, unknown>;
}

export const env: Env = { logLevel: 'warning', versions: { common: '1.30.0' }, wasm: {}, webgl: {}, webgpu: {} };
