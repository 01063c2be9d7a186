import { classOf, LanewiseError, messageOf, show, withoutSecrets } from '../errors.js';
import { inBackground, isNode, realm } from '../host.js';
import type { FetchFunction, Transfer } from './transfer.js';

/** A connection that is silent for this long counts as dropped. */
const STALL_SECONDS = 30;

/** Where a file is, and how to ask for it. */
export interface Address {
  /** Absolute, and without a user name or password. */
  url: string;
  init?: RequestInit;
  /** By lower-case name. */
  headers?: Record<string, string>;
  fetch?: FetchFunction | undefined;
}

/** What a server says of a file's version. */
export interface Validators {
  etag?: string | undefined;
  lastModified?: string | undefined;
}

export class DownloadError extends LanewiseError {
  /** Whether the server is out of reach or out of order, as opposed to refusing the file. */
  readonly isOutage: boolean;

  constructor(url: string, cause: unknown, cure: string, isOutage = true) {
    // A relative or malformed URL is not recognised within a message.
    const bare = url.replace(/[?#].*/s, '').replace(/\/\/.*@/s, '//');
    const name = bare.length > 500 ? `${bare.slice(0, 500)}...` : bare || 'the model';
    const problem = messageOf(cause);
    const safe = withoutSecrets(problem);
    super('NETWORK', `could not download ${name}: ${safe}. ${cure}`, {
      cause: safe === problem ? cause : new Error(safe),
    });
    this.isOutage = isOutage;
  }
}

/** Counts single seconds, so that time in which this thread is busy is not held against the server. */
export function unlessStalled<T>(work: Promise<T>): Promise<T> {
  return new Promise((resolve, reject) => {
    let seconds = 0;
    const tick = (): void => {
      if (++seconds < STALL_SECONDS) cancel = inBackground(1000, tick);
      else reject(new Error(`the server sent nothing for ${STALL_SECONDS} seconds`));
    };
    let cancel = inBackground(1000, tick);
    void work.then(resolve, reject).finally(() => {
      cancel();
    });
  });
}

/** `fetch` refuses a URL with a user name or password, so those become the header that they stand for. */
export function addressOf(location: string): Address {
  try {
    const url = new URL(location, realm.document?.baseURI ?? realm.location?.href);
    if (!url.username && !url.password) return { url: url.href };
    const bytes = `${url.username}:${url.password}`.replace(/%([\da-f]{2})/gi, (_, hex: string) =>
      String.fromCharCode(parseInt(hex, 16)),
    );
    url.username = url.password = '';
    return { url: url.href, headers: { authorization: `Basic ${btoa(bytes)}` } };
  } catch {
    // The engine's own error repeats the whole URL.
    const cure = 'Give an absolute URL, or in a worklet the bytes.';
    throw new DownloadError(location, new Error('it is not a valid URL'), cure, false);
  }
}

export function addressOfRequest(request: Request): Address {
  if (request.method !== 'GET') {
    const message = `a Request for a model must use GET, but uses ${request.method}. Fetch it, and pass the Response.`;
    throw new LanewiseError('INVALID_ARGUMENT', message);
  }
  const { url, headers, cache, credentials, integrity, mode, redirect, referrer, referrerPolicy } = request;
  const init = { cache, credentials, integrity, mode, redirect, referrer, referrerPolicy };
  return { url, headers: Object.fromEntries(headers), init };
}

/** Whether a page may send any header to this URL, and read any of the answer's, without the server's leave. */
export function isOwnOrigin(url: string): boolean {
  return isNode() || new URL(url).origin === realm.origin;
}

export function validatorsOf({ headers }: Response): Validators {
  return { etag: headers.get('etag') ?? undefined, lastModified: headers.get('last-modified') ?? undefined };
}

/** Undefined where the two have no validator in common. A server weakens its tag when it compresses the file. */
export function isSameVersion(a: Validators, b: Validators): boolean | undefined {
  if (a.etag && b.etag) return a.etag.replace(/^W\//, '') === b.etag.replace(/^W\//, '');
  return a.lastModified && b.lastModified ? a.lastModified === b.lastModified : undefined;
}

export function discardBody(response: Response): void {
  response.body?.cancel().catch(() => undefined);
}

export function checkStatus(response: Response, url: string): Response {
  const { ok, status, statusText } = response;
  if (ok) return response;
  discardBody(response);
  const cause = new Error(`the server answered HTTP ${status} ${statusText}`.trim());
  const cure =
    status === 401 || status === 403
      ? 'Send the credentials that it wants, in a Request or through the option fetch.'
      : 'Check the URL, and that the file is deployed.';
  throw new DownloadError(url, cause, cure, status >= 500 || status === 408 || status === 429);
}

/** A response of any status, whose body is still to come. */
export async function send(
  address: Address,
  { signal }: Pick<Transfer, 'signal'>,
  extra: RequestInit & { headers?: Record<string, string> } = {},
): Promise<Response> {
  const { url, fetch: ask = fetch } = address;
  const init = { ...address.init, ...extra, headers: { ...address.headers, ...extra.headers }, signal: signal ?? null };
  let response: Response;
  try {
    response = await unlessStalled(Promise.resolve(ask(url, init)));
  } catch (cause) {
    signal?.throwIfAborted();
    throw new DownloadError(url, cause, 'Check the connection, and that another origin allows the request (CORS).');
  }
  if (classOf(response) === 'Response') return response;
  throw new LanewiseError('CALLBACK', `the option fetch must give a Response, but gave ${show(response)}.`);
}

/** A response with a good status, for one of the package's own files. */
export async function request(location: string): Promise<Response> {
  return checkStatus(await send(addressOf(location), {}), location);
}
