import { cpSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';

import { build, type Plugin } from 'esbuild';
import sharp from 'sharp';

import { writeManual } from './demo-manual.js';
import { projectRoot } from './process.js';

const inProject = (path: string): string => join(projectRoot, path);

/** By the site's folder that they go in. */
const COPIED: Record<string, string[]> = {
  '.': ['web-demo/index.html', 'web-demo/icon.svg'],
  models: [
    'examples/digit/digit.tflite',
    'node_modules/@mediapipe/selfie_segmentation/selfie_segmentation.tflite',
    'node_modules/@mediapipe/face_detection/face_detection_short_range.tflite',
  ],
  samples: ['web-demo/samples/speech.wav'],
  race: [
    ...['ort.wasm.min.mjs', 'ort-wasm-simd-threaded.mjs', 'ort-wasm-simd-threaded.wasm'].map(
      (name) => `node_modules/onnxruntime-web/dist/${name}`,
    ),
    ...['internal.js', 'internal.wasm', 'compat_internal.js', 'compat_internal.wasm'].map(
      (name) => `node_modules/@litertjs/core/wasm/litert_wasm_${name}`,
    ),
  ],
};

/** Threads need these. Netlify and Cloudflare Pages read this file. */
const HEADERS_FILE = '/*\n  Cross-Origin-Opener-Policy: same-origin\n  Cross-Origin-Embedder-Policy: require-corp\n';

/** @mediapipe/face_mesh packs its models into one file, and its loader script lists where each lies. */
function unpackFaceLandmarks(): Uint8Array {
  const stem = inProject('node_modules/@mediapipe/face_mesh/face_mesh_solution_packed_assets');
  const range = /\/face_landmark\.tflite", "start": (\d+), "end": (\d+)/.exec(
    readFileSync(`${stem}_loader.js`, 'utf8'),
  );
  if (!range) throw new Error('@mediapipe/face_mesh no longer lists face_landmark.tflite.');
  return readFileSync(`${stem}.data`).subarray(Number(range[1]), Number(range[2]));
}

/** Writes the demo as a static site, around the package that is installed or built in `lanewise`. The page downloads its larger models from `hub`. */
export async function buildDemoSite(
  site: string,
  lanewise: string,
  hub = process.env.HF_ENDPOINT ?? 'https://huggingface.co',
): Promise<void> {
  rmSync(site, { recursive: true, force: true });
  for (const [folder, files] of Object.entries(COPIED)) {
    mkdirSync(join(site, folder), { recursive: true });
    for (const file of files) cpSync(inProject(file), join(site, folder, basename(file)));
  }
  cpSync(join(lanewise, 'dist'), join(site, 'lanewise'), {
    recursive: true,
    filter: (path) => !/(\.d\.c?ts|[/\\](cjs|types|embedded|cli\.js))$/.test(path),
  });
  writeFileSync(join(site, 'models', 'face_landmark.tflite'), unpackFaceLandmarks());
  writeFileSync(join(site, '_headers'), HEADERS_FILE);
  cpSync(inProject('examples/digit/sample.png'), join(site, 'samples', 'digit.png'));
  await sharp(inProject('web-demo/samples/portrait.svg'))
    .png()
    .toFile(join(site, 'samples', 'portrait.png'));
  writeManual(site);

  const common = { bundle: true, minify: true, target: 'es2022' };
  await build({
    ...common,
    entryPoints: {
      main: inProject('web-demo/main.ts'),
      style: inProject('web-demo/styles/page.css'),
      manual: inProject('web-demo/styles/manual.css'),
    },
    outdir: site,
    // The build that Node.js gets: its ES module has other exports.
    alias: { wavefile: 'wavefile/dist/wavefile.js' },
    define: { HUB_URL: JSON.stringify(hub) },
    format: 'esm',
    external: ['lanewise', 'onnxruntime-web', '@litertjs/core'],
  });
  // A worker has no import map.
  const paths: Record<string, string> = { lanewise: '../lanewise/index.js', 'onnxruntime-web': './ort.wasm.min.mjs' };
  const importMap: Plugin = {
    name: 'import-map',
    setup: (bundler) =>
      bundler.onResolve({ filter: /^(lanewise|onnxruntime-web)$/ }, ({ path }) => ({
        path: paths[path],
        external: true,
      })),
  };
  for (const [folder, source, format] of [
    ['race', 'web-demo/own-model/race-worker.ts', 'iife'],
    ['speech', 'web-demo/speech/features-worker.ts', 'esm'],
  ] as const) {
    await build({
      ...common,
      entryPoints: [inProject(source)],
      outfile: join(site, folder, 'worker.js'),
      format,
      plugins: [importMap],
    });
  }
}
