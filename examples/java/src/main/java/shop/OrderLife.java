package shop;

import java.util.UUID;
import org.openapitools.client.ApiClient;
import org.openapitools.client.api.CommandsApi;
import org.openapitools.client.api.ReadsApi;
import org.openapitools.client.model.*;

/** One order from delivery to return, through the generated client. The stock is counted in grams. */
public final class OrderLife {
  private final CommandsApi commands;
  private final ReadsApi reads;
  // Each run has an item and ids of its own. A real shop uses its SKUs and order numbers.
  private final String sku = "grain-" + UUID.randomUUID();
  private final String orderId = sku + "-order";

  private OrderLife(ApiClient client) {
    commands = new CommandsApi(client);
    reads = new ReadsApi(client);
  }

  public static void main(String[] args) throws Exception {
    ApiClient client = new ApiClient().setBasePath(args[0]);
    // OkHttp would repeat a request in silence, and Retry must know of every try.
    client.setHttpClient(client.getHttpClient().newBuilder().retryOnConnectionFailure(false).build());
    String token = System.getenv("LASTUNIT_ADMIN_TOKEN");
    if (token != null) client.setBearerToken(token);

    OrderLife order = new OrderLife(client);
    order.deliver();
    order.hold();
    order.amend();
    order.refuseRival();
    order.confirm();
    order.ship();
    order.giveBack();
    order.sellInBatch();
  }

  private void deliver() throws Exception {
    var line = new AdjustLine().sku(sku).delta(5_000_000_000L);
    var request = new AdjustRequest().id(sku + "-delivery").addLinesItem(line);
    Retry.send(() -> commands.adjust(request, null, null));
    show("delivered");
  }

  private void hold() throws Exception {
    var request = cart(orderId, 2_200_000_000L).holdSeconds(600).shipLater(true);
    show(Retry.send(() -> commands.deduct(request, null, null)).getDeduction().getState());
  }

  private void amend() throws Exception {
    var line = new AmendLine().sku(sku).quantity(3_000_000_000L);
    var request = new AmendRequest().id("change-1").addLinesItem(line);
    var amended = Retry.send(() -> commands.amend(orderId, null, null, request));
    show("revision " + amended.getDeduction().getRevision());
  }

  private void refuseRival() throws Exception {
    var request = cart(sku + "-rival", 4_000_000_000L);
    try {
      Retry.send(() -> commands.deduct(request, null, null));
      show("sold to the rival");
    } catch (Retry.NotDone refusal) {
      Shortage shortage = refusal.problem.getShortages().get(0);
      show(refusal.problem.getCode() + " for " + shortage.getRequested());
    }
  }

  private void confirm() throws Exception {
    show(Retry.send(() -> commands.confirm(orderId, null, null)).getDeduction().getState());
  }

  private void ship() throws Exception {
    // With no lines, all that is held is shipped.
    var request = new ShipRequest().id("parcel-1");
    var shipped = Retry.send(() -> commands.ship(orderId, null, null, request));
    show("shipped " + shipped.getDeduction().getLines().get(0).getShipped());
  }

  private void giveBack() throws Exception {
    var line = new GiveBackLine().sku(sku).quantity(2_500_000_000L);
    var request = new GiveBackRequest().id("return-1").addLinesItem(line);
    Retry.send(() -> commands.giveBack(orderId, request, null, null));
    show("returned " + reads.getDeduction(orderId, null).getLines().get(0).getReturned());
  }

  private void sellInBatch() throws Exception {
    var request = new BatchRequest();
    for (String buyer : new String[] {"first", "second"}) {
      var line = new DeductLine().sku(sku).quantity(4_500_000_000L);
      var command = new DeductCommand().type(DeductCommand.TypeEnum.DEDUCT).id(sku + buyer).addLinesItem(line);
      request.addCommandsItem(new BatchRequestCommandsInner(command));
    }
    // Each result of a batch stands alone, so one that says outcome_unknown must be sent again too.
    for (var result : Retry.send(() -> commands.batch(request, null)).getResults()) {
      show("batch " + (result.getActualInstance() instanceof Failure failure ? failure.getCode() : "sold"));
    }
  }

  private DeductRequest cart(String id, long grams) {
    return new DeductRequest().id(id).addLinesItem(new DeductLine().sku(sku).quantity(grams));
  }

  private void show(String step) throws Exception {
    Item item = reads.get(sku, null, null, null);
    System.out.println(step + ": " + item.getAvailable() + " available, " + item.getHeld() + " held");
  }
}
