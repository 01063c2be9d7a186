import { isNode } from '../../host.js';
import {
  type Address,
  checkStatus,
  discardBody,
  DownloadError,
  isOwnOrigin,
  isSameVersion,
  send,
  validatorsOf,
} from '../request.js';
import type { Transfer } from '../transfer.js';
import { type Entry, hashText } from './layout.js';

export function placeOf(finalUrl: string): Promise<string> {
  return hashText(new URL(finalUrl).pathname);
}

/** The whole file, past the browser's own cache, which could give one file of a set from an older version. */
export async function askAfresh(address: Address, transfer: Transfer): Promise<Response> {
  return checkStatus(await send(address, transfer, { cache: 'no-store' }), address.url);
}

async function isCurrent(entry: Entry, response: Response, url: string): Promise<boolean> {
  const isUnmodified = response.status === 304;
  if (!isUnmodified && !response.ok) return false;
  // Many servers ignore a condition, and a date says nothing of a second change within its second.
  const length = !isUnmodified && !entry.etag && response.headers.get('content-length');
  if (length && Number(length) > entry.size) return false;
  const isSame = isSameVersion(entry, validatorsOf(response)) ?? isUnmodified;
  return isSame && entry.place === (await placeOf(response.url || url));
}

/** A browser reports a request that CORS forbids as it does a dead network. */
function mayBeForbidden(error: unknown): boolean {
  return !isNode() && error instanceof DownloadError && (error.cause as Error | undefined)?.name === 'TypeError';
}

/** The final URL if `entry` is still the server's file, and otherwise a good response with the file as it now is. */
export async function revalidate(entry: Entry, address: Address, transfer: Transfer): Promise<string | Response> {
  const { etag, lastModified } = entry;
  if (!etag && !lastModified) return askAfresh(address, transfer);
  // Left to itself, fetch adds "no-cache" to a condition, which some servers take as a wish for the whole file.
  const headers: Record<string, string> = { 'cache-control': 'max-age=0' };
  headers[etag ? 'if-none-match' : 'if-modified-since'] = etag ?? lastModified ?? '';
  // Few other origins allow those headers, but a HEAD needs no leave.
  const [condition, head] = [{ headers }, { method: 'HEAD' }];
  for (const probe of [...(isOwnOrigin(address.url) ? [condition, head] : [head, condition]), undefined]) {
    const response = await send(address, transfer, { ...probe, cache: 'no-store' }).catch((error: unknown) => {
      if (!probe || !mayBeForbidden(error)) throw error;
    });
    if (!response || (probe === head && !response.ok)) continue;
    if (await isCurrent(entry, response, address.url)) {
      discardBody(response);
      return response.url || address.url;
    }
    if (probe === head || response.status === 304) break;
    return checkStatus(response, address.url);
  }
  return askAfresh(address, transfer);
}
