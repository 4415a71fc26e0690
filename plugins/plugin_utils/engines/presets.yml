---
# Flags for memory, context and parallelism are left out: the plan works those out.
qwen3.6-35b:
  engine: vllm
  model: nvidia/Qwen3.6-35B-A3B-NVFP4
  good_for: chat, coding and agents; the first choice
  sparks: 1
  source: NVIDIA's inference recipes
  keys: {kv_dtype: fp8}
  args:
    --attention-backend: flashinfer
    --moe-backend: marlin
    --max-num-batched-tokens: 8192
    --enable-prefix-caching: true
    --reasoning-parser: qwen3
    --tool-call-parser: qwen3_xml
    --enable-auto-tool-choice: true
    --trust-remote-code: true

qwen3.8-27b:
  engine: vllm
  model: nvidia/Qwen3.8-27B-NVFP4
  good_for: a dense model, which is faster when split
  sparks: 1
  source: NVIDIA's inference recipes
  keys: {kv_dtype: fp8}
  args:
    --max-num-batched-tokens: 16384
    --enable-chunked-prefill: true
    --async-scheduling: true
    --enable-prefix-caching: true
    --reasoning-parser: qwen3
    --tool-call-parser: qwen3_xml
    --enable-auto-tool-choice: true
    --trust-remote-code: true

qwen3-235b:
  engine: vllm
  model: Qwen/Qwen3-235B-A22B-GPTQ-Int4
  good_for: the largest model here
  sparks: 2
  source: Qwen's guide to vLLM
  args: &qwen3
    --reasoning-parser: qwen3
    --tool-call-parser: hermes
    --enable-auto-tool-choice: true

qwen3-8b:
  engine: vllm
  model: Qwen/Qwen3-8B
  good_for: a small model beside a large one
  sparks: 1
  source: Qwen's guide to vLLM
  args: *qwen3

gpt-oss-120b:
  engine: vllm
  model: openai/gpt-oss-120b
  good_for: reasoning, with all of one node
  sparks: 1
  source: vLLM's guide to tool calls
  args: &gpt_oss
    --reasoning-parser: openai_gptoss
    --tool-call-parser: openai
    --enable-auto-tool-choice: true

gpt-oss-20b:
  engine: vllm
  model: openai/gpt-oss-20b
  good_for: fast reasoning
  sparks: 1
  source: vLLM's guide to tool calls
  args: *gpt_oss

qwen3-embedding:
  engine: vllm
  model: Qwen/Qwen3-Embedding-0.6B
  good_for: search and retrieval
  sparks: 1
  source: its model card
  keys: {task: embedding, context: 8192}

qwen3-8b-sglang:
  engine: sglang
  model: Qwen/Qwen3-8B
  good_for: structured output
  sparks: 1
  source: NVIDIA's SGLang playbook; SGLang's guide to parsers
  args:
    --attention-backend: flashinfer
    --reasoning-parser: qwen3
    --tool-call-parser: qwen

gpt-oss-20b-sglang:
  engine: sglang
  model: openai/gpt-oss-20b
  good_for: comparing engines
  sparks: 1
  source: SGLang's guide to parsers
  args:
    --reasoning-parser: gpt-oss
    --tool-call-parser: gpt-oss

llama-3.1-8b-trt:
  engine: tensorrt_llm
  model: nvidia/Llama-3.1-8B-Instruct-FP4
  good_for: a first try of TensorRT-LLM
  sparks: 1
  source: NVIDIA's TensorRT-LLM playbook
  keys:
    options:
      print_iter_log: false
      cuda_graph_config: {enable_padding: true}
      disable_overlap_scheduler: true

qwen3-235b-trt:
  engine: tensorrt_llm
  model: nvidia/Qwen3-235B-A22B-FP4
  good_for: the largest model in NVIDIA's own format
  sparks: 2
  source: NVIDIA's TensorRT-LLM playbook
  keys:
    image: nvcr.io/nvidia/tensorrt-llm/release:1.3.0rc5
    options:
      print_iter_log: false
      cuda_graph_config: {enable_padding: true}
