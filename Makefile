PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

# An old protoc on purpose: its output loads with every protobuf from 4.25 on, whichever TensorFlow pins.
PROTOC ?= $(BIN)/uv tool run --python 3.11 --from grpcio-tools==1.62.3 python -m grpc_tools.protoc
PROTOS ?= $(notdir $(wildcard protos/*.proto))

.PHONY: protos
protos: ## Renew pipeline/protos/ from protos/
	mkdir -p build/protos
	$(PROTOC) -Itfprof_etl/protos=protos --python_out=build/protos --pyi_out=build/protos \
		$(addprefix tfprof_etl/protos/,$(PROTOS))
	mv build/protos/tfprof_etl/protos/* pipeline/protos/
