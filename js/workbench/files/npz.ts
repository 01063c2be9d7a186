import { unzipSync, type UnzipFileInfo } from 'fflate';

import { parseNpy, type TensorParts } from './npy.js';

const MAX_UNPACKED_BYTES = 2 ** 31;

function unzip(bytes: Uint8Array, filter: (entry: UnzipFileInfo) => boolean): [string, Uint8Array][] {
  try {
    return Object.entries(unzipSync(bytes, { filter }));
  } catch {
    throw new Error("it is cut off, or is not an archive that NumPy's savez wrote.");
  }
}

/** The arrays by name. Each is parsed when it is called for, so that one of no use cannot spoil the rest. */
export function parseNpz(bytes: Uint8Array): Map<string, () => TensorParts> {
  let total = 0;
  const isWanted = ({ name, originalSize }: UnzipFileInfo): boolean => {
    total += originalSize;
    return name.endsWith('.npy') && total <= MAX_UNPACKED_BYTES;
  };
  const entries = unzip(bytes, isWanted);
  if (total > MAX_UNPACKED_BYTES) throw new Error(`it unpacks to ${total} bytes, and the limit is 2 GB.`);
  return new Map(entries.map(([name, content]) => [name.slice(0, -'.npy'.length), () => parseNpy(content)]));
}
