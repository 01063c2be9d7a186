import { execFile } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { basename, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';

import { build } from 'esbuild';

import { launchChromium } from '../../scripts/chromium.js';
import { importMapPage, libraryEntry, serve } from '../../scripts/server.js';
import { findToolchain } from '../../scripts/toolchain/toolchain.js';
import { installedPackage } from './tarball.js';

/** `node` runs the tests (CI uses Node 20, which has only plain SIMD); `node24` is the toolchain's. */
export type EngineName = 'node' | 'node24' | 'chromium';

type Exports = Record<string, (...args: never[]) => unknown>;

/** A JavaScript engine in which a module runs against the installed tarball. Arguments and results cross as JSON. */
export interface Engine<Module extends Exports> {
  call<Name extends keyof Module & string>(
    name: Name,
    ...args: Parameters<Module[Name]>
  ): Promise<Awaited<ReturnType<Module[Name]>>>;
  close(): Promise<void>;
}

interface Connection {
  call(name: string, args: unknown[]): Promise<unknown>;
  close(): Promise<void>;
}

function connectNode(node: string, folder: string): Connection {
  return {
    async call(name, args) {
      const script = `import { ${name} } from './module.js';
        console.log(JSON.stringify([await ${name}(...${JSON.stringify(args)})]));`;
      const options = { cwd: folder, maxBuffer: 1 << 28 };
      const { stdout } = await promisify(execFile)(node, ['--input-type=module', '-e', script], options);
      return (JSON.parse(stdout) as unknown[])[0];
    },
    close: () => Promise.resolve(),
  };
}

async function connectChromium(consumer: string, folder: string): Promise<Connection> {
  const server = await serve({
    folders: { '/': consumer },
    files: { '/': importMapPage({ lanewise: `/node_modules/lanewise/${libraryEntry()}` }) },
  });
  const browser = await launchChromium();
  const page = await browser.newPage();
  await page.goto(server.url);
  const url = `/${basename(folder)}/module.js`;
  return {
    call: (name, args) =>
      page.evaluate(`import('${url}').then((module) => module.${name}(...${JSON.stringify(args)}))`),
    async close() {
      await browser.close();
      await server.close();
    },
  };
}

/** `source` is a TypeScript module that may import 'lanewise', and nothing that only Node.js has. */
export async function openEngine<Module extends Exports>(name: EngineName, source: URL): Promise<Engine<Module>> {
  const consumer = installedPackage().folder;
  const folder = mkdtempSync(join(consumer, 'engine-'));
  await build({
    entryPoints: [fileURLToPath(source.href)],
    outfile: join(folder, 'module.js'),
    bundle: true,
    format: 'esm',
    external: ['lanewise'],
  });
  const connection =
    name === 'chromium'
      ? await connectChromium(consumer, folder)
      : connectNode(name === 'node' ? process.execPath : findToolchain().node, folder);
  return {
    call: (exported, ...args) => connection.call(exported, args) as never,
    async close() {
      await connection.close();
      rmSync(folder, { recursive: true });
    },
  };
}
