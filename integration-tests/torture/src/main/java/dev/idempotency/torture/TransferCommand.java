package dev.idempotency.torture;

import java.util.stream.Collectors;
import java.util.stream.Stream;

/** One call for a transfer, with the delays and the failure to apply if the method executes. */
record TransferCommand(
    long call, Transfer transfer, int millisBefore, int millisAfter, boolean declined) {

  static TransferCommand parse(String line) {
    String[] fields = line.split(" ", -1);
    return new TransferCommand(
        Long.parseLong(fields[0]),
        new Transfer(
            Long.parseLong(fields[1]),
            Guarantee.valueOf(fields[2]),
            Integer.parseInt(fields[3]),
            Integer.parseInt(fields[4]),
            Long.parseLong(fields[5]),
            Integer.parseInt(fields[6])),
        Integer.parseInt(fields[7]),
        Integer.parseInt(fields[8]),
        Boolean.parseBoolean(fields[9]));
  }

  String format() {
    return Stream.of(
            call,
            transfer.id(),
            transfer.guarantee(),
            transfer.from(),
            transfer.to(),
            transfer.cents(),
            transfer.payloadBytes(),
            millisBefore,
            millisAfter,
            declined)
        .map(Object::toString)
        .collect(Collectors.joining(" "));
  }
}
