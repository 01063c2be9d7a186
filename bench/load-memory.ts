// npx tsx bench/load-memory.ts [MODEL...] [--from path,url,blob] [--engine node24,chromium]: the most memory that a
// load takes, beside the model's size. Without a model it makes one of 300 MB. It needs Linux's /proc.
import { existsSync, mkdtempSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, dirname, join, resolve } from 'node:path';
import { parseArgs } from 'node:util';

import { main, projectRoot } from '../scripts/process.js';
import { serve } from '../scripts/server.js';
import { addModel, layersModel } from '../tests/api/models.js';
import { callFresh, type EngineName } from './serving/fresh-engine.js';

const SAMPLE_MILLISECONDS = 10;

function descendantsOf(pid: string): string[] {
  const childrenOf = (thread: string): string[] =>
    readFileSync(`/proc/${pid}/task/${thread}/children`, 'utf8').split(' ');
  try {
    const children = readdirSync(`/proc/${pid}/task`).flatMap(childrenOf).filter(Boolean);
    return children.flatMap((child) => [child, ...descendantsOf(child)]);
  } catch {
    return [];
  }
}

/** Of several processes, since a browser keeps downloads and Blobs outside the page's. Files in the page cache do not count. */
function residentBytes(pids: readonly string[]): number {
  const statuses = pids.map((pid) => (existsSync(`/proc/${pid}`) ? readFileSync(`/proc/${pid}/status`, 'utf8') : ''));
  return [...statuses.join('').matchAll(/^Rss(?:Anon|Shmem):\s*(\d+)/gm)].reduce(
    (sum, [, size]) => sum + 1024 * Number(size),
    0,
  );
}

async function riseWhileLoading(path: string, from: string, engine: EngineName, dist: string): Promise<number> {
  let [before, peak] = [0, 0];
  let sampler: NodeJS.Timeout | undefined;
  const server = await serve({
    folders: { '/': dirname(path) },
    files: { '/small.onnx': addModel, '/begin': '', '/end': '' },
    headers: { 'Access-Control-Allow-Origin': '*' },
    intercept({ url }) {
      if (url === '/end') clearInterval(sampler);
      if (url !== '/begin') return false;
      const pids = descendantsOf(String(process.pid));
      before = residentBytes(pids);
      sampler = setInterval(() => (peak = Math.max(peak, residentBytes(pids))), SAMPLE_MILLISECONDS);
      return false;
    },
  });
  const location = from === 'path' ? path : server.url + encodeURIComponent(basename(path));
  await callFresh(engine, dist, ['watchedLoad', location, from, server.url]).finally(() => {
    clearInterval(sampler);
    return server.close();
  });
  return peak - before;
}

await main(async () => {
  const { values, positionals: paths } = parseArgs({
    allowPositionals: true,
    options: {
      from: { type: 'string', default: 'path,url,blob' },
      engine: { type: 'string', default: 'node24,chromium' },
      dist: { type: 'string', default: join(projectRoot, 'dist') },
    },
  });
  const folder = mkdtempSync(join(tmpdir(), 'lanewise-load-'));
  if (paths.length === 0) {
    paths.push(join(folder, 'products.onnx'));
    writeFileSync(paths[0], layersModel(18, 2048));
  }
  for (const path of paths.map((each) => resolve(each))) {
    const size = [path, `${path}.data`, `${path}_data`]
      .filter(existsSync)
      .reduce((sum, file) => sum + statSync(file).size, 0);
    for (const engine of values.engine.split(',') as EngineName[]) {
      for (const from of values.from.split(',').filter((each) => each !== 'path' || engine !== 'chromium')) {
        const rise = await riseWhileLoading(path, from, engine, resolve(values.dist));
        console.log(
          `${basename(path)}, ${(size / 1e6).toFixed()} MB, from a ${from} in ${engine}: ${(rise / size).toFixed(2)} times`,
        );
      }
    }
  }
  rmSync(folder, { recursive: true });
});
