import io.grpc.Grpc;
import io.grpc.InsecureChannelCredentials;
import io.grpc.Metadata;
import io.grpc.stub.MetadataUtils;
import nearbound.v1.Collections.CreateCollectionRequest;
import nearbound.v1.Items.Point;
import nearbound.v1.Items.UpsertItemsRequest;
import nearbound.v1.Judgements.AddJudgementsRequest;
import nearbound.v1.Models.Job;
import nearbound.v1.Models.TrainRequest;
import nearbound.v1.Models.WatchJobRequest;
import nearbound.v1.NearboundGrpc;
import nearbound.v1.Search.SearchRequest;

/** The main job in Java; check_clients.py describes it. */
public class Main {
  private static final int ITEMS = 200;

  private static Point point(int id) {
    return Point.newBuilder().setId(Integer.toString(id)).build();
  }

  public static void main(String[] arguments) {
    String address = arguments[0], key = arguments[1], name = arguments[2];
    var channel = Grpc.newChannelBuilder(address, InsecureChannelCredentials.create()).build();
    var headers = new Metadata();
    headers.put(Metadata.Key.of("authorization", Metadata.ASCII_STRING_MARSHALLER), "Bearer " + key);
    var client = NearboundGrpc.newBlockingStub(channel)
        .withInterceptors(MetadataUtils.newAttachHeadersInterceptor(headers));

    client.createCollection(CreateCollectionRequest.newBuilder().setCollection(name).setDimension(3).build());
    var upsert = UpsertItemsRequest.newBuilder().setCollection(name);
    var judge = AddJudgementsRequest.newBuilder().setCollection(name);
    for (int i = 0; i < ITEMS; i++) {
      upsert.addItemsBuilder().setId(Integer.toString(i)).addVector(i % 2)
          .addVector((float) (9 * Math.sin(i * i))).addVector((float) (9 * Math.cos(3 * i * i)));
      for (int step = 1; step <= 2; step++) {
        judge.addJudgementsBuilder().getPairBuilder()
            .setA(point(i)).setB(point((i + step) % ITEMS)).setSimilar(step == 2);
      }
    }
    client.upsertItems(upsert.build());
    client.addJudgements(judge.build());

    Job job = client.train(TrainRequest.newBuilder().setCollection(name).setForce(true).build());
    var watch = client.watchJob(WatchJobRequest.newBuilder().setCollection(name).setId(job.getId()).build());
    while (watch.hasNext()) job = watch.next();
    if (job.getState() != Job.State.SUCCEEDED) throw new IllegalStateException(job.toString());

    var search = SearchRequest.newBuilder().setCollection(name).addQueries(point(0)).setModelToken(job.getModelToken());
    var result = client.search(search.build()).getResults(0);
    System.out.println(result.getModelVersion());
    result.getNeighborsList().forEach(neighbor -> System.out.println(neighbor.getId()));
    channel.shutdown();
  }
}
