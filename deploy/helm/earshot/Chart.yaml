apiVersion: v2
name: earshot
description: A pool of Earshot servers, behind HAProxies that keep each world on one of them
version: 0.1.0
kubeVersion: ">=1.29.0-0"
