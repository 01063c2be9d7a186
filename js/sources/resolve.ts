import { classOf, LanewiseError, show } from '../errors.js';
import { asBytes, isPlainObject } from '../values.js';
import type { ModelCache } from './cache/model-cache.js';
import { type Download, download, readResponse } from './download.js';
import { Intake } from './intake.js';
import { findParams, localPath, sizeOfFile } from './local-file.js';
import { externalKey, type ModelFile, type ModelFiles } from './model-file.js';
import { type Address, addressOf, addressOfRequest, checkStatus } from './request.js';
import { type FetchFunction, reportProgress, type Transfer } from './transfer.js';

/** A string is a URL, or in Node a path too. */
export type FileSource = string | URL | ArrayBufferView | ArrayBufferLike | Blob | Response | Request;
export type ModelSource = FileSource | { symbol: FileSource; params: FileSource };

/** A source that has been told apart, but not yet read. */
type Named =
  | { address: Address; signal?: AbortSignal }
  | { path: string }
  | { response: Response }
  | { blob: Blob & { name?: string } }
  | { bytes: Uint8Array; size: number };

export interface NamedFiles {
  model: Named;
  params: Named | undefined;
  external: [location: string, Named][];
}

/** Where a model came from over the network. */
export interface Home {
  /** Unknown for a `Response` that was redirected. */
  given: Address | undefined;
  finalUrl: string;
}

export interface Route extends Transfer {
  cache?: ModelCache | undefined;
}

function refuse(message: string): never {
  throw new LanewiseError('INVALID_ARGUMENT', message);
}

function nameFile(source: unknown, fetch: FetchFunction | undefined): Named {
  const kind = classOf(source);
  if (typeof source === 'string' || kind === 'URL') {
    const path = localPath(String(source));
    return path === undefined ? { address: { ...addressOf(String(source)), fetch } } : { path };
  }
  if (kind === 'Request') {
    return { address: { ...addressOfRequest(source as Request), fetch }, signal: (source as Request).signal };
  }
  if (kind === 'Response') return { response: source as Response };
  if (kind === 'Blob' || kind === 'File') return { blob: source as Blob };
  const bytes = asBytes(source);
  if (bytes) return { bytes, size: bytes.length };
  refuse(`a model must be a path, URL, Uint8Array, ArrayBuffer, Blob, Request or Response, but got ${show(source)}.`);
}

export function nameFiles(
  source: unknown,
  externalData: Readonly<Record<string, FileSource>>,
  fetch: FetchFunction | undefined,
): NamedFiles {
  const pair = isPlainObject(source) ? source : undefined;
  if (pair && Object.keys(pair).sort().join() !== 'params,symbol') {
    refuse(`an MXNet model must be { symbol, params }, but got { ${Object.keys(pair).join(', ')} }.`);
  }
  const model = nameFile(pair ? pair.symbol : source, fetch);
  const params = pair ? pair.params : 'path' in model ? findParams(model.path) : undefined;
  return {
    model,
    params: pair || params ? nameFile(params, fetch) : undefined,
    external: Object.entries(externalData).map(([location, file]) => [externalKey(location), nameFile(file, fetch)]),
  };
}

export function listNamed({ model, params, external }: NamedFiles): Named[] {
  return [model, ...(params ? [params] : []), ...external.map(([, file]) => file)];
}

export const isWebUrl = (url: string): boolean => /^https?:/.test(url);

/** `location` is that of a weights file which the user did not name. */
export function fetchFile(address: Address, route: Route, location?: string): Promise<Download> {
  return route.cache && isWebUrl(address.url)
    ? route.cache.download(address, route, location)
    : download(address, route);
}

async function resolveFile(named: Named, route: Route): Promise<{ file: ModelFile; home?: Home }> {
  if ('address' in named) {
    const { file, finalUrl } = await fetchFile(named.address, route);
    return { file, home: { given: named.address, finalUrl } };
  }
  if ('response' in named) {
    const { response } = named;
    const { file, finalUrl } = await readResponse(checkStatus(response, response.url), route);
    return { file, home: { given: response.redirected ? undefined : { url: finalUrl, fetch: route.fetch }, finalUrl } };
  }
  if ('blob' in named) {
    const intake = new Intake(named.blob.name ?? '', named.blob.size, route);
    await intake.readBlob(named.blob);
    return { file: intake.finish() };
  }
  const [name, size] = 'path' in named ? [named.path, sizeOfFile(named.path)] : ['', named.size];
  reportProgress(route, { file: name, loaded: size, total: size });
  return { file: 'path' in named ? named : { chunks: [named.bytes], size, isOwned: false } };
}

/** Gets all that the user named, side by side. */
export async function resolveModel(named: NamedFiles, route: Route): Promise<{ files: ModelFiles; home?: Home }> {
  const [{ file: model, home }, params, external] = await Promise.all([
    resolveFile(named.model, route),
    named.params && resolveFile(named.params, route),
    Promise.all(named.external.map(async ([key, file]) => [key, (await resolveFile(file, route)).file] as const)),
  ]);
  const hasUrl = isWebUrl(home?.finalUrl ?? '');
  return { files: { model, params: params?.file, external: new Map(external), hasUrl }, home };
}
