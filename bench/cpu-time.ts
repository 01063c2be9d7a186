/** The milliseconds for which this thread has computed. Unlike the time of day, they leave out other programs' turns. */
export function cpuTime(): number {
  const { user, system } = (process as unknown as { threadCpuUsage(): NodeJS.CpuUsage }).threadCpuUsage();
  return (user + system) / 1000;
}
