package shop;

import java.io.IOException;
import java.util.Set;
import org.openapitools.client.ApiException;
import org.openapitools.client.model.Problem;

/** Sends a command until its outcome is known. Every try must carry the same id, which makes it safe to repeat. */
public final class Retry {
  private static final int TRIES_MAX = 8;
  private static final long FIRST_PAUSE_MS = 100;

  /** Refusals that also rule out an earlier try, which might otherwise still commit. */
  private static final Set<String> LASTING = Set.of("id_reused", "cancelled", "expired", "confirmed", "shipped");

  private Retry() {}

  public interface Command<T> {
    T send() throws ApiException;
  }

  /** Nothing was done, and the problem says why. */
  public static final class NotDone extends Exception {
    public final Problem problem;

    NotDone(Problem problem) {
      super(problem.getMessage());
      this.problem = problem;
    }
  }

  /** The command may have been done. Send it again later under the same id, or cancel the deduction. */
  public static final class OutcomeUnknown extends Exception {
    OutcomeUnknown(ApiException cause) {
      super("The command may have been done. Send the same id again", cause);
    }
  }

  public static <T> T send(Command<T> command) throws NotDone, OutcomeUnknown, InterruptedException {
    boolean inDoubt = false;
    for (int tries = 1; ; tries++) {
      try {
        return command.send();
      } catch (ApiException error) {
        Problem problem = problemOf(error);
        // Without a problem from the service, the connection broke or a gateway answered.
        inDoubt |= problem == null || Set.of("outcome_unknown", "internal").contains(problem.getCode());
        boolean mayPass = problem == null || problem.getStatus() >= 500;
        if (mayPass && tries < TRIES_MAX) Thread.sleep(FIRST_PAUSE_MS << (tries - 1));
        else if (problem != null && (!inDoubt || LASTING.contains(problem.getCode()))) throw new NotDone(problem);
        else throw new OutcomeUnknown(error);
      }
    }
  }

  private static Problem problemOf(ApiException error) {
    if (error.getResponseBody() == null) return null;
    try {
      return Problem.fromJson(error.getResponseBody());
    } catch (IOException | RuntimeException notAProblem) {
      return null;
    }
  }
}
