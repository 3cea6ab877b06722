package dev.idempotency.torture;

import java.util.List;
import org.springframework.data.mongodb.core.MongoTemplate;

/** A ledger in a collection, with one document for the postings of each write. */
record MongoLedger(MongoTemplate template) implements Ledger {

  record PostingGroup(List<Posting> postings) {}

  static MongoLedger createIn(MongoTemplate template) {
    template.createCollection(PostingGroup.class);
    return new MongoLedger(template);
  }

  @Override
  public void post(Posting... postings) {
    template.insert(new PostingGroup(List.of(postings)));
  }

  @Override
  public List<Posting> read() {
    return template.findAll(PostingGroup.class).stream()
        .flatMap(group -> group.postings().stream())
        .toList();
  }
}
