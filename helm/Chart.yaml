apiVersion: v2
name: bsdetector
description: Confidence scores and alerts for live LLM responses, from Kafka to Kafka.
type: application
version: 0.2.0
appVersion: "0.2.0"
keywords: [llm, kafka, monitoring]
