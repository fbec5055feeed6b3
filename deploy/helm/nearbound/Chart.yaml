apiVersion: v2
name: nearbound
description: Similarity-search server that learns its distance, as replicas on your PostgreSQL
type: application
version: 0.1.0
appVersion: "0.1.0"
kubeVersion: ">=1.23.0-0"
