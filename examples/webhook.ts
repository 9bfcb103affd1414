import { createServer, type Server } from 'node:http';
import { text } from 'node:stream/consumers';
import type { FeedEvent } from 'lastunit';
import { Webhook } from 'standardwebhooks';

export function webhookReceiver(secret: string, handle: (events: FeedEvent[]) => Promise<void>): Server {
  const webhook = new Webhook(secret);
  return createServer(async (request, response) => {
    try {
      const post = webhook.verify(await text(request), request.headers as Record<string, string>);
      await handle((post as { data: FeedEvent[] }).data);
      response.writeHead(204).end();
    } catch {
      // Anything but a 2xx has lastunit send the same events again.
      response.writeHead(400).end();
    }
  });
}
