import { addressFile, tellDaemon } from '../daemon/address.ts';
import { type CommonFlags, print, settingsOf } from './shared.ts';

const NOT_RUNNING = '`bellows run` is not running for this repository. To hold the Action too, use `bellows pause`.';

export async function stopCommand(flags: CommonFlags & { now?: boolean }): Promise<void> {
  const answer = await tellDaemon(await addressFile(settingsOf(flags)), 'stop', { now: flags.now });
  const message = answer ?? NOT_RUNNING;
  print(flags, { wasRunning: answer !== undefined, message }, [message]);
}
