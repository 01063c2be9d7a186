// The package as bundlers get it that would not copy its wasm files and worker scripts.
import { configure } from '../index.js';
import type { ScriptName } from '../runtime/assets.js';
import { isNode } from '../host.js';
import { modules, scripts } from './files.js';

export * from '../index.js';
export { default } from '../index.js';

/** As scripts/bundle/wasm-file.ts makes the threaded file: with the shared flag, and a custom section that says so. */
const SHARED_FLAG = 2;
const THREADS_MARK = '\x00\x11\x10lanewise threads';

async function unpack(fileName: string): Promise<Uint8Array> {
  const { gzip, flags } = (await modules[fileName.replace('-threads', '')]()).default;
  const binary = atob(gzip);
  const packed = new Uint8Array(binary.length).map((_, i) => binary.charCodeAt(i));
  const unpacked = await new Response(new Blob([packed]).stream().pipeThrough(new DecompressionStream('gzip'))).blob();
  if (!fileName.includes('threads')) return new Uint8Array(await unpacked.arrayBuffer());
  const wasm = new Uint8Array(await new Blob([unpacked, THREADS_MARK]).arrayBuffer());
  wasm[flags] |= SHARED_FLAG;
  return wasm;
}

const scriptUrls: Partial<Record<ScriptName, string>> = {};

function publish(name: ScriptName): string {
  return (scriptUrls[name] ??= isNode()
    ? `data:text/javascript,${encodeURIComponent(scripts[name])}`
    : URL.createObjectURL(new Blob([scripts[name]], { type: 'text/javascript' })));
}

configure({ wasm: unpack, workers: publish });
