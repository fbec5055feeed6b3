// The main job in Go; check_clients.py describes it.
package main

import (
	"context"
	"fmt"
	"io"
	"log"
	"math"
	"os"
	"strconv"

	"client/api"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"
	"google.golang.org/protobuf/proto"
)

const items = 200

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func point(id int) *api.Point {
	return &api.Point{Kind: &api.Point_Id{Id: strconv.Itoa(id)}}
}

func main() {
	address, key, name := os.Args[1], os.Args[2], os.Args[3]
	connection := must(grpc.NewClient(address, grpc.WithTransportCredentials(insecure.NewCredentials())))
	defer connection.Close()
	client := api.NewNearboundClient(connection)
	ctx := metadata.AppendToOutgoingContext(context.Background(), "authorization", "Bearer "+key)

	must(client.CreateCollection(ctx, &api.CreateCollectionRequest{Collection: name, Dimension: 3}))
	upsert := &api.UpsertItemsRequest{Collection: name}
	judge := &api.AddJudgementsRequest{Collection: name}
	for i := range items {
		noise := float64(i * i)
		vector := []float32{float32(i % 2), float32(9 * math.Sin(noise)), float32(9 * math.Cos(3*noise))}
		upsert.Items = append(upsert.Items, &api.Item{Id: strconv.Itoa(i), Vector: vector})
		for step := 1; step <= 2; step++ {
			pair := &api.Pair{A: point(i), B: point((i + step) % items), Similar: proto.Bool(step == 2)}
			judge.Judgements = append(judge.Judgements, &api.Judgement{Kind: &api.Judgement_Pair{Pair: pair}})
		}
	}
	must(client.UpsertItems(ctx, upsert))
	must(client.AddJudgements(ctx, judge))

	job := must(client.Train(ctx, &api.TrainRequest{Collection: name, Force: true}))
	watch := must(client.WatchJob(ctx, &api.WatchJobRequest{Collection: name, Id: job.Id}))
	for {
		next, err := watch.Recv()
		if err == io.EOF {
			break
		}
		job = must(next, err)
	}
	if job.State != api.Job_SUCCEEDED {
		log.Fatal(job)
	}

	search := &api.SearchRequest{Collection: name, Queries: []*api.Point{point(0)}, ModelToken: job.ModelToken}
	result := must(client.Search(ctx, search)).Results[0]
	fmt.Println(result.ModelVersion)
	for _, neighbor := range result.Neighbors {
		fmt.Println(neighbor.Id)
	}
}
