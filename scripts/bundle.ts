// Turns the linked modules and js/ into dist/. docs/deployment.md says what each file is for.
import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';

import { build, type BuildOptions, type Plugin } from 'esbuild';

import { SUBPATHS as SUBPATH_FILES } from './bundle/entry-points.js';
import { findMemoryImport, wasmFiles } from './bundle/wasm-file.js';
import { projectRoot } from './process.js';

const dist = join(projectRoot, 'dist');
const source = (path: string): string => join(projectRoot, 'js', path);
const VITE_INLINE_LIMIT = 4096;
const SUBPATHS = Object.fromEntries(Object.values(SUBPATH_FILES).map((file) => [file, source(`subpaths/${file}.ts`)]));

export interface BundleInput {
  /** Holds lanewise-VARIANT.{js,wasm}. */
  folder: string;
  variants: readonly string[];
  /** Leaves the code readable, and leaves out the types and the embedded copy. */
  development: boolean;
}

/** Supplies a module that exists in js/ only as a .d.ts file. */
function generated(filter: RegExp, contents: string): Plugin {
  return {
    name: 'generated',
    setup(builder) {
      builder.onResolve({ filter }, () => ({ path: 'generated', namespace: 'generated' }));
      builder.onLoad({ filter: /^/, namespace: 'generated' }, () => ({ contents }));
    },
  };
}

/** Has an entry point import the library, not hold a copy: a realm must have only one. */
function libraryAt(path: string): Plugin {
  return {
    name: 'library',
    setup(builder) {
      builder.onResolve({ filter: /\/index\.js$/ }, (imported) =>
        join(imported.resolveDir, imported.path) === source('index.js') ? { path, external: true } : undefined,
      );
    },
  };
}

/** The modules import the same functions, so one glue serves them all. */
function readGlue({ folder, variants }: BundleInput): string {
  const glues = new Set(
    variants.map((variant) =>
      readFileSync(join(folder, `lanewise-${variant}.js`), 'utf8').replaceAll(`lanewise-${variant}`, 'lanewise'),
    ),
  );
  const [glue] = glues;
  const end = glue.search(/^if \(typeof exports === 'object'/m);
  if (glues.size !== 1 || end < 0) throw new Error("Emscripten's glue differs between the modules, or has a new form.");
  // Worklets have no `performance`. In a worker the glue would read `self.location`, which workerd lacks.
  return `const performance = globalThis.performance ?? Date, WorkerGlobalScope = undefined;\n${glue.slice(0, end)}`;
}

function hashOf(parts: readonly (string | Uint8Array)[]): string {
  return parts.reduce((hash, part) => hash.update(part), createHash('sha256')).digest('hex');
}

function readTree(folder: string): Buffer[] {
  const paths = readdirSync(folder, { recursive: true, encoding: 'utf8' }).filter((path) => path.endsWith('.ts'));
  return paths.sort().map((path) => readFileSync(join(folder, path)));
}

async function writeScripts(common: BuildOptions, facts: string, glueSource: string): Promise<void> {
  const glue = generated(/\/glue\.js$/, `${facts}\n${glueSource}\nexport { createGlue };`);
  const library = { ...common, entryPoints: [source('index.ts')], plugins: [glue] };
  const subpaths = { ...common, entryPoints: SUBPATHS, plugins: [libraryAt('./index.js')] };
  /** Where there is no `import.meta`, the files are found from this URL. */
  const basedAt = (url: string): BuildOptions => ({
    define: { 'import.meta.url': 'lanewiseBase' },
    banner: { js: `"use strict";var lanewiseBase=${url};` },
  });
  const commonJsBase = basedAt('require("node:url").pathToFileURL(__dirname).href');
  await Promise.all([
    build({ ...library, format: 'esm', outfile: join(dist, 'index.js') }),
    build({ ...subpaths, format: 'esm', outdir: dist }),
    build({ ...library, ...commonJsBase, format: 'cjs', platform: 'node', outfile: join(dist, 'cjs', 'index.js') }),
    build({ ...subpaths, format: 'cjs', platform: 'node', outdir: join(dist, 'cjs') }),
    build({
      ...library,
      ...basedAt('globalThis.document?.currentScript?.src||globalThis.location?.href'),
      format: 'iife',
      globalName: 'lanewise',
      outfile: join(dist, 'lanewise.global.js'),
    }),
    build({
      ...library,
      entryPoints: [source('worker/session-worker.ts')],
      // It is told where everything is.
      define: { 'import.meta.url': '""' },
      format: 'iife',
      outfile: join(dist, 'lanewise-worker.js'),
    }),
    build({
      ...common,
      entryPoints: [source('worker/pool-thread.ts')],
      plugins: [generated(/\/glue\.js$/, facts)],
      // Vite turns a smaller file into a data: URL, and a worker from one cannot share memory.
      footer: { js: `//${' '.repeat(VITE_INLINE_LIMIT)}` },
      format: 'iife',
      outfile: join(dist, 'lanewise-thread.js'),
    }),
  ]);
  writeFileSync(join(dist, 'cjs', 'package.json'), '{ "type": "commonjs" }\n');
}

async function writeCommandLine(common: BuildOptions): Promise<void> {
  if (!existsSync(source('cli/main.ts'))) return;
  await build({
    ...common,
    entryPoints: [source('cli/main.ts')],
    plugins: [libraryAt('./index.js')],
    format: 'esm',
    platform: 'node',
    packages: 'external',
    minify: false,
    outfile: join(dist, 'cli.js'),
  });
}

/** For bundlers that copy no files: the package with its wasm and its workers inside the JavaScript. */
async function writeEmbedded(common: BuildOptions, { variants }: BundleInput): Promise<void> {
  const outdir = join(dist, 'embedded');
  mkdirSync(outdir);
  const read = (name: string): Buffer => readFileSync(join(dist, name));
  const modules = variants.map((variant) => {
    const wasm = read(`lanewise-${variant}.wasm`);
    const parts = { gzip: gzipSync(wasm, { level: 9 }).toString('base64'), flags: findMemoryImport(wasm).flagsOffset };
    writeFileSync(join(outdir, `wasm-${variant}.js`), `export default ${JSON.stringify(parts)};\n`);
    return `'lanewise-${variant}.wasm': () => import('./wasm-${variant}.js')`;
  });
  const scripts = ['lanewise-thread.js', 'lanewise-worker.js'].map((name) => [name, read(name).toString().trim()]);
  const files = `export const modules = { ${modules.join(', ')} };
    export const scripts = ${JSON.stringify(Object.fromEntries(scripts))};`;
  await Promise.all([
    build({
      ...common,
      entryPoints: [source('embedded/index.ts')],
      plugins: [libraryAt('../index.js'), generated(/\/files\.js$/, files)],
      external: ['./wasm-*'],
      format: 'esm',
      outdir,
    }),
    build({ ...common, entryPoints: SUBPATHS, plugins: [libraryAt('./index.js')], format: 'esm', outdir }),
  ]);
}

async function writeWorkerd(common: BuildOptions): Promise<void> {
  const outdir = join(dist, 'workerd');
  const files = "export { default as wasm } from '../lanewise-full-relaxed.wasm';";
  await Promise.all([
    build({
      ...common,
      entryPoints: [source('workerd/index.ts')],
      plugins: [libraryAt('../index.js'), generated(/\/files\.js$/, files)],
      external: ['*.wasm'],
      format: 'esm',
      outdir,
    }),
    build({ ...common, entryPoints: SUBPATHS, plugins: [libraryAt('./index.js')], format: 'esm', outdir }),
  ]);
}

export function writeWasmFiles(folder: string, ...parts: Parameters<typeof wasmFiles>): void {
  for (const [name, bytes] of Object.entries(wasmFiles(...parts))) writeFileSync(join(folder, name), bytes);
}

/** Returns the build's identity, which its wasm files must carry. */
export async function bundle(input: BundleInput): Promise<string> {
  const { folder, variants, development } = input;
  const manifest = readFileSync(join(projectRoot, 'package.json'), 'utf8');
  const linked = variants.map((variant) => readFileSync(join(folder, `lanewise-${variant}.wasm`)));
  const glue = readGlue(input);
  const hash = hashOf([manifest, glue, ...linked, ...readTree(source('.')), ...readTree(join(projectRoot, 'scripts'))]);
  const stamp = join(dist, '.inputs');
  const buildId = `${(JSON.parse(manifest) as { version: string }).version}+${hash.slice(0, 8)}`;
  if (existsSync(stamp) && readFileSync(stamp, 'utf8') === hash) return buildId;

  rmSync(dist, { recursive: true, force: true });
  mkdirSync(dist);
  variants.forEach((variant, i) => writeWasmFiles(dist, linked[i], buildId, variant));
  const imports = linked.map(findMemoryImport);
  const memoryLimits = { initial: Math.max(...imports.map(({ initial }) => initial)), maximum: imports[0].maximum };
  const facts = `export const buildId = ${JSON.stringify(buildId)};
    export const memoryLimits = ${JSON.stringify(memoryLimits)};
    export const hasRelaxedBuild = ${String(variants.includes('relaxed'))};`;
  const common: BuildOptions = { bundle: true, target: 'es2022', minify: !development, logLevel: 'warning' };
  await Promise.all([writeScripts(common, facts, glue), writeCommandLine(common), writeWorkerd(common)]);
  if (!development) {
    await writeEmbedded(common, input);
    const { writeDeclarations } = await import('./bundle/declarations.js');
    writeDeclarations([source('index.ts'), ...Object.values(SUBPATHS)], dist);
  }
  writeFileSync(stamp, hash);
  return buildId;
}
