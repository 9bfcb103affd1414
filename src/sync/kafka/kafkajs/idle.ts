import RequestQueue from 'kafkajs/src/network/requestQueue/index.js';

// KafkaJS 2.2.4 checks each connection's queue of requests every millisecond, even while it is empty. A request
// that has to wait schedules its own check, so an empty queue needs none. The package is pinned for this.
const { prototype } = RequestQueue;
const schedule = prototype.scheduleCheckPendingRequests;
prototype.scheduleCheckPendingRequests = function (this: RequestQueue): void {
  if (this.pending.length > 0) schedule.call(this);
};
