// scripts/bundle.ts supplies this module.

export interface EmbeddedWasm {
  /** The module without threads, gzipped, in base64. */
  gzip: string;
  /** The offset of its memory's flags. */
  flags: number;
}

export const modules: Record<'plain' | 'relaxed', () => Promise<{ default: EmbeddedWasm }>>;
export const workerScript: string;
