// scripts/bundle.ts supplies this module.
import type { ScriptName } from '../runtime/assets.js';

export interface EmbeddedWasm {
  /** The module without threads, gzipped, in base64. */
  gzip: string;
  /** The offset of its memory's flags. */
  flags: number;
}

/** By the name of the file without threads. */
export const modules: Record<string, () => Promise<{ default: EmbeddedWasm }>>;
export const scripts: Record<ScriptName, string>;
