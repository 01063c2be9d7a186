import { execFile } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';

import { build } from 'esbuild';

import { launchChromium } from '../../scripts/chromium.js';
import { connectPolling, pollingScript, type Connection } from '../../scripts/polling-engine.js';
import { importMapPage, libraryEntry, serve } from '../../scripts/server.js';
import { findToolchain } from '../../scripts/toolchain/toolchain.js';
import { connectWebKit, pollingTag } from '../../scripts/webkit.js';
import { armCommand, type ArmEngineName } from './emulated-arm.js';
import { installedPackage } from './tarball.js';

/** `node` runs the tests (CI uses Node 20, which has only plain SIMD); `node24` is the toolchain's. */
export type EngineName = 'node' | 'node24' | 'node24-without-vnni' | 'chromium' | 'webkit' | ArmEngineName;

type Exports = Record<string, (...args: never[]) => unknown>;

/** A JavaScript engine in which a module runs against the installed tarball. Arguments and results cross as JSON. */
export interface Engine<Module extends Exports> {
  call<Name extends keyof Module & string>(
    name: Name,
    ...args: Parameters<Module[Name]>
  ): Promise<Awaited<ReturnType<Module[Name]>>>;
  close(): Promise<void>;
}

function connectNode(node: string, folder: string, flags: string[] = []): Connection {
  return {
    async call(name, args) {
      const script = `import { ${name} } from './module.js';
        console.log(JSON.stringify([await ${name}(...${JSON.stringify(args)})]));`;
      const options = { cwd: folder, maxBuffer: 1 << 28 };
      const running = promisify(execFile)(node, [...flags, '--input-type=module'], options);
      running.child.stdin?.end(script);
      const { stdout } = await running;
      return (JSON.parse(stdout) as unknown[])[0];
    },
    close: () => Promise.resolve(),
  };
}

/** A site whose page can import the package, and ends in `tags`. */
function site(consumer: string, tags = '') {
  const page = importMapPage({ lanewise: `/node_modules/lanewise/${libraryEntry()}` });
  return { folders: { '/': consumer }, files: { '/': page + tags } };
}

async function connectChromium(consumer: string, folder: string): Promise<Connection> {
  const server = await serve(site(consumer));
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

async function connectWebKitSite(consumer: string, folder: string): Promise<Connection> {
  const server = await serve(site(consumer, pollingTag(`/${basename(folder)}/module.js`)));
  const { call, close } = await connectWebKit(server.url);
  return { call, close: () => close().then(() => server.close()) };
}

function connect(name: EngineName, consumer: string, folder: string): Connection | Promise<Connection> {
  switch (name) {
    case 'node':
      return connectNode(process.execPath, folder);
    case 'node24':
      return connectNode(findToolchain().node, folder);
    case 'node24-without-vnni':
      return connectNode(findToolchain().node, folder, ['--no-enable-avx-vnni', '--no-enable-avx-vnni-int8']);
    case 'chromium':
      return connectChromium(consumer, folder);
    case 'webkit':
      return connectWebKitSite(consumer, folder);
    default: {
      const script = join(folder, 'poll.js');
      writeFileSync(script, pollingScript('./module.js', 'process.argv[2]'));
      return connectPolling((url) => armCommand(name, script, url));
    }
  }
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
  const connection = await connect(name, consumer, folder);
  return {
    call: (exported, ...args) => connection.call(exported, args) as never,
    async close() {
      await connection.close();
      rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
    },
  };
}
