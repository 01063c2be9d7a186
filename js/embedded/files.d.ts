// scripts/bundle.ts supplies this module.
import type { ScriptName } from '../runtime/assets.js';

export interface EmbeddedWasm {
  /** The module without threads, gzipped, in base64. */
  gzip: string;
  /** The offset of its memory's flags. */
  flags: number;
}

export const modules: Record<'plain' | 'relaxed', () => Promise<{ default: EmbeddedWasm }>>;
export const scripts: Record<ScriptName, string>;
