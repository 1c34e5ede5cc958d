import { StdioServerTransport } from '@modelcontextprotocol/sdk/server/stdio.js';
import { mcpServer } from '../mcp/server.ts';
import { forLog } from '../text/safe.ts';
import { type CommonFlags, settingsOf } from './shared.ts';

export async function mcpCommand(flags: CommonFlags): Promise<void> {
  const server = mcpServer(settingsOf(flags), (message) => console.error(forLog(`warning: ${message}`)));
  await server.connect(new StdioServerTransport());
}
