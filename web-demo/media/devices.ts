/** Asks for the camera or the microphone. The stream ends with `signal`, even if the answer comes after that. */
export async function openDevice(
  name: 'camera' | 'microphone',
  wanted: MediaStreamConstraints,
  signal: AbortSignal,
): Promise<MediaStream> {
  if (!isSecureContext) throw new Error(`Browsers allow the ${name} only on https pages and on localhost.`);
  const instead = `choose a ${name === 'camera' ? 'picture' : 'sound'}`;
  const problems: Partial<Record<string, string>> = {
    NotAllowedError: `The ${name} was denied. Allow it in the site settings, or ${instead}.`,
    NotFoundError: `No ${name} was found. You can ${instead} instead.`,
    NotReadableError: `The ${name} is in use by another program.`,
  };
  const stream = await navigator.mediaDevices.getUserMedia(wanted).catch((cause: Error) => {
    throw new Error(problems[cause.name] ?? `The ${name} did not start. You can ${instead} instead.`, { cause });
  });
  const close = (): void => stream.getTracks().forEach((track) => track.stop());
  if (signal.aborted) close();
  signal.addEventListener('abort', close);
  signal.throwIfAborted();
  return stream;
}
