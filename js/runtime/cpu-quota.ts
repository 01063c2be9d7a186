import { isNode, nodeModule } from '../host.js';

function readOrEmpty(path: string): string {
  try {
    return nodeModule('fs').readFileSync(path, 'latin1');
  } catch {
    return '';
  }
}

/** The cores' worth of time that Linux's control groups allow this process, as in a container. Infinity if unlimited. */
export function cpuQuota(): number {
  if (!isNode() || globalThis.process.platform !== 'linux') return Infinity;
  let least = Infinity;
  for (const [, controllers, group] of readOrEmpty('/proc/self/cgroup').matchAll(/^\d+:([^:]*):(.*)$/gm)) {
    if (controllers && !controllers.split(',').includes('cpu')) continue;
    // A container sees its own group at the root, whatever that group is called outside.
    for (const parts = group.split('/'); parts.length > 0; parts.pop()) {
      const read = (file: string): string => readOrEmpty(`/sys/fs/cgroup/${controllers}${parts.join('/')}/${file}`);
      const limit = controllers ? read('cpu.cfs_quota_us') + read('cpu.cfs_period_us') : read('cpu.max');
      const [quota, period] = limit.split(/\s+/).map(Number);
      if (quota > 0 && period > 0) least = Math.min(least, quota / period);
    }
  }
  return least;
}
