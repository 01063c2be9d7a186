import { request } from 'node:http';
import { text } from 'node:stream/consumers';

import type { Browser } from 'playwright-core';

import { serve } from '../support/index.js';
import { Project } from './project.js';

type ServeOptions = Parameters<typeof serve>[0];

/** Shows a page, and returns what closes it. */
export type Opener = (url: string) => Promise<() => Promise<void>>;

export interface Visit {
  /** What the page posted to /report. */
  report: any;
  requests: string[];
}

export function inChromium(browser: () => Browser): Opener {
  return async (url) => {
    const page = await browser().newPage();
    page.on('pageerror', (error) => console.error(url, error));
    await page.goto(url);
    return () => page.close();
  };
}

export const inFirefox: Opener = async (url) => {
  const profile = new Project();
  const { hostname, port } = new URL(url);
  // Whatever Firefox would fetch for itself goes to the test's server, and no further.
  const preferences = {
    'network.proxy.type': 1,
    'network.proxy.http': hostname,
    'network.proxy.http_port': Number(port),
    'network.proxy.ssl': hostname,
    'network.proxy.ssl_port': Number(port),
    'network.proxy.failover_direct': false,
    'network.proxy.allow_bypass': false,
    'network.dns.disabled': true,
    'network.captive-portal-service.enabled': false,
    'network.connectivity-service.enabled': false,
    'datareporting.policy.dataSubmissionEnabled': false,
  };
  const lines = Object.entries(preferences).map((pair) => `user_pref(${JSON.stringify(pair).slice(1, -1)});`);
  profile.write('user.js', lines.join('\n'));
  await profile.start(/headless/, 'firefox-esr', '--headless', '--no-remote', '--profile', profile.folder, url);
  return () => profile.remove();
};

/** Serves a site, opens `path` on it, and waits for the page's report. */
export async function visit(open: Opener, site: ServeOptions, path = ''): Promise<Visit> {
  let deliver: (body: Promise<string>) => void;
  const delivered = new Promise<string>((resolve) => (deliver = resolve));
  const server = await serve({
    ...site,
    intercept(incoming, response) {
      if (incoming.url !== '/report') return site.intercept?.(incoming, response) ?? false;
      deliver(text(incoming).finally(() => response.end()));
      return true;
    },
  });
  let close: (() => Promise<void>) | undefined;
  let timer: NodeJS.Timeout | undefined;
  try {
    close = await open(server.url + path);
    const late = new Promise<never>((_, reject) => {
      timer = setTimeout(() => reject(new Error(`No report came. Requests: ${server.requests.join(' ')}`)), 110_000);
    });
    return { report: JSON.parse(await Promise.race([delivered, late])), requests: server.requests };
  } finally {
    clearTimeout(timer);
    await close?.();
    await server.close();
  }
}

/** Puts a tool's own server behind the test's, which adds the isolation headers or not. */
export function proxyTo(port: string): ServeOptions['intercept'] {
  return (incoming, response) => {
    if (incoming.url === '/model.onnx') return false;
    const { method, headers, url: path } = incoming;
    const forwarded = request({ host: '127.0.0.1', port, method, headers, path }, (answer) => {
      answer.pipe(response.writeHead(answer.statusCode!, answer.headers));
    });
    incoming.pipe(forwarded.on('error', () => response.destroy()));
    return true;
  };
}
