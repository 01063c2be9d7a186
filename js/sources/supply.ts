import { codeOf, messageOf, readingError } from '../errors.js';
import { checkIsWeights, missingWeights, urlBeside } from './beside.js';
import { ModelCache } from './cache/model-cache.js';
import { externalKey, freeFile, listFiles, type ModelFile, type ModelSupply } from './model-file.js';
import { type Address, DownloadError } from './request.js';
import {
  fetchFile,
  type FileSource,
  type Home,
  isWebUrl,
  listNamed,
  type NamedFiles,
  nameFiles,
  resolveModel,
  type Route,
} from './resolve.js';
import { type Transfer, withLinkedSignal } from './transfer.js';

export interface SupplyOptions extends Omit<Transfer, 'bytes'> {
  externalData?: Readonly<Record<string, FileSource>> | undefined;
  cache?: boolean | string | undefined;
  /** Whether the load leaves out weights files that a session would need. */
  isPartial?: boolean;
}

type Load<T> = (supply: ModelSupply) => Promise<T>;

/** Beside the URL that was given, and then beside the one that redirects led to. */
function addressesBeside({ given, finalUrl }: Home, location: string): Address[] {
  const last = urlBeside(finalUrl, location);
  if (!given) return [{ url: last }];
  const sibling = (url: string): Address => ({ ...given, url, init: { ...given.init, integrity: '' } });
  const first = urlBeside(given.url, location);
  if (first === last) return [sibling(first)];
  // As on a redirect, the user's headers are not for another origin, and nor is the function that would add them.
  return [sibling(first), new URL(last).origin === new URL(first).origin ? sibling(last) : { url: last }];
}

function isOutage(error: unknown): boolean {
  const failure = codeOf(error) === 'EXTERNAL_DATA' ? (error as Error).cause : error;
  return codeOf(failure) === 'NETWORK' && failure instanceof DownloadError && failure.isOutage;
}

async function fetchBeside(home: Home, location: string, route: Route): Promise<ModelFile> {
  const failures: unknown[] = [];
  const problems: string[] = [];
  for (const address of addressesBeside(home, location)) {
    try {
      return checkIsWeights(location, (await fetchFile(address, route, externalKey(location))).file);
    } catch (error) {
      const code = codeOf(error);
      if (code !== 'NETWORK' && code !== 'EXTERNAL_DATA') throw error;
      failures.push(error);
      problems.push(code === 'NETWORK' ? messageOf(error) : `${address.url} is a web page or other text, not weights.`);
    }
  }
  if (!home.given) {
    problems.push('A Response that was redirected knows only its last URL: pass the URL itself to look beside both.');
  }
  throw missingWeights(location, `is missing: ${problems.join(' ')}`, failures.find(isOutage) ?? failures[0]);
}

function attempt<T>(
  named: NamedFiles,
  options: SupplyOptions,
  cache: ModelCache | undefined,
  load: Load<T>,
): Promise<T> {
  const signals = [options.signal, ...listNamed(named).map((file) => ('signal' in file ? file.signal : undefined))];
  return withLinkedSignal(signals, async (signal) => {
    const route: Route = { signal, onProgress: options.onProgress, fetch: options.fetch, cache, bytes: 0 };
    const resolved = resolveModel(named, route).catch((cause: unknown) => {
      signal?.throwIfAborted();
      throw readingError('the model', cause);
    });
    const files = resolved.then((result) => result.files);
    files.catch(() => undefined);
    const fetchWeights = async (locations: string[]): Promise<ModelFile[]> => {
      const { home } = await resolved;
      return home ? Promise.all(locations.map((location) => fetchBeside(home, location, route))) : [];
    };
    const result = await load({ files, signal, fetchWeights });
    listFiles(await files).forEach(freeFile);
    await cache?.commit(route, !options.isPartial);
    return result;
  });
}

/** Calls `load` while the files are still on their way. If the server is out of reach, a stored set stands in. */
export async function withSupply<T>(source: unknown, options: SupplyOptions, load: Load<T>): Promise<T> {
  options.signal?.throwIfAborted();
  let named: NamedFiles;
  try {
    named = nameFiles(source, options.externalData ?? {}, options.fetch);
  } catch (cause) {
    throw readingError('the model', cause);
  }
  const urls = listNamed(named).flatMap((file) =>
    'address' in file && isWebUrl(file.address.url) ? file.address.url : [],
  );
  const cache = options.cache && urls.length > 0 ? await ModelCache.open(options.cache, urls) : undefined;
  try {
    return await attempt(named, options, cache, load);
  } catch (error) {
    await cache?.rollBack(error);
    if (!cache?.hasStoredSet || !isOutage(error)) throw error;
    // From the start, since what has already arrived may be newer than the stored files.
    cache.isOffline = true;
    return attempt(named, options, cache, load).catch((second: unknown) => {
      throw isOutage(second) || codeOf(second) === 'INVALID_ARGUMENT' ? error : second;
    });
  }
}
