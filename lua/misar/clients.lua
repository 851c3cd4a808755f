-- Requests to the user's language servers and debugger. They return at once, and report their answer later by ticket.
local diagnostics = require("misar.diagnostics")
local files = require("misar.files")

local M = {}

local POLL_MS = 25
-- Time for a server to be started on a buffer that has just been loaded.
local ATTACH_MS = 500
-- Servers often send their diagnostics in several goes.
local QUIET_MS = 150
-- Some servers publish nothing about a clean file, so they are not given long.
local PUBLISH_MS = 2000
-- The pause before a request that was turned down is made again.
local RETRY_MS = 200
-- A server that has just started answers with placeholders while it reads the project.
local STARTED_MS = 500
local LONGEST_START_MS = 10000

---The user's own clients, also those that are still starting.
---@param buffer? integer
---@return vim.lsp.Client[]
function M.clients(buffer)
  local all = package.loaded["vim.lsp"] and vim.lsp.get_clients({ bufnr = buffer, _uninitialized = true }) or {}
  return vim.tbl_filter(function(client)
    return client.name ~= "misar"
  end, all)
end

---Calls `step` with the milliseconds so far, until it gives true or the time is up. Then reports the answer.
---@param op { ticket?: integer, wait: integer } # the host adds the ticket to the request
---@param step fun(elapsed: number): boolean?
---@param answer? fun(): any
local function pursue(op, step, answer)
  local started = vim.uv.hrtime()
  local function poll()
    local elapsed = (vim.uv.hrtime() - started) / 1e6
    if step(elapsed) or elapsed > op.wait then
      require("misar.channel").notify({ report = "redeemed", ticket = op.ticket, answer = answer and answer() })
    else
      vim.defer_fn(poll, elapsed < POLL_MS and 2 or POLL_MS)
    end
  end
  poll()
end

---Gives a test for whether a buffer's servers are ready. Call it before the buffer is loaded.
---@return fun(buffer: integer?, elapsed: number): boolean
local function readiness()
  local warm = {}
  local busy_at
  for _, client in ipairs(M.clients()) do
    warm[client.id] = client.initialized
  end
  return function(buffer, elapsed)
    local clients = M.clients(buffer)
    for _, client in ipairs(clients) do
      if not warm[client.id] and (not client.initialized or next(client.progress.pending)) then
        busy_at = elapsed
      end
    end
    if #clients == 0 then
      return not buffer or elapsed > ATTACH_MS
    end
    return not busy_at or elapsed - busy_at > STARTED_MS or elapsed > LONGEST_START_MS
  end
end

---Before Neovim 0.11 a client's methods take no `self`.
---@param client vim.lsp.Client
---@param name string
---@param ... any
---@return any
local function invoke(client, name, ...)
  if vim.fn.has("nvim-0.11") == 0 then
    return client[name](...)
  end
  return client[name](client, ...)
end

---@param client vim.lsp.Client
---@param method string
---@param buffer? integer
---@return boolean
local function offers(client, method, buffer)
  local scope = vim.fn.has("nvim-0.11") == 0 and { bufnr = buffer } or buffer
  return client.initialized and invoke(client, "supports_method", method, scope) or false
end

---@param op misar.wire.EditorRequest.lsp
function M.lsp(op)
  local is_ready = readiness()
  local buffer = op.path and files.load(op.path)
  local answers = {}
  local asked = {}
  ---@param client vim.lsp.Client
  local function ask(client)
    local params = vim.deepcopy(op.params)
    if buffer then
      params.textDocument = { uri = vim.uri_from_bufnr(buffer) }
      params.position = op.positions[client.offset_encoding]
    end
    local answer =
      { encoding = client.offset_encoding, error = client.name .. " did not answer in time", pending = true }
    answers[#answers + 1] = answer
    invoke(client, "request", op.method, params, function(failure, result)
      answer.pending = nil
      answer.error = failure and failure.message
      answer.result = result
    end, buffer)
  end
  pursue(op, function(elapsed)
    if not is_ready(buffer, elapsed) then
      return false
    end
    for _, client in ipairs(M.clients(buffer)) do
      if not asked[client.id] and offers(client, op.method, buffer) then
        asked[client.id] = true
        ask(client)
      end
    end
    return not vim.iter(answers):any(function(answer)
      return answer.pending
    end)
  end, function()
    return answers
  end)
end

---@param op misar.wire.EditorRequest.open
function M.open(op)
  local is_ready = readiness()
  local buffer = files.load(op.path)
  pursue(op, function(elapsed)
    return is_ready(buffer, elapsed)
  end, function()
    return #M.clients(buffer) > 0
  end)
end

---Gives a function to poll, which asks for a buffer's diagnostics until it has them, and says whether it has.
---@param client vim.lsp.Client
---@param buffer integer
---@param params table
---@return fun(): boolean
local function pull(client, buffer, params)
  local is_answered = false
  local request
  local asked_at = -RETRY_MS
  ---@param failure? lsp.ResponseError
  ---@param result any
  ---@param ... any
  local function receive(failure, result, ...)
    if not failure and result then
      is_answered = pcall(client.handlers[diagnostics.PULL] or vim.lsp.handlers[diagnostics.PULL], nil, result, ...)
    end
  end
  return function()
    -- A busy server turns a request down, and Neovim cancels it when it makes one of its own.
    local is_pending = request and vim.tbl_get(client.requests, request, "type") == "pending"
    if not is_answered and not is_pending and vim.uv.now() - asked_at >= RETRY_MS then
      asked_at = vim.uv.now()
      request = select(2, invoke(client, "request", diagnostics.PULL, params, receive, buffer))
    end
    return is_answered
  end
end

---Gives a function to poll, which says whether a server has had its say on a buffer, and whether it was asked.
---@return fun(client: vim.lsp.Client, buffer: integer): boolean, boolean
local function hearing()
  local pulls = {}
  return function(client, buffer)
    if not offers(client, diagnostics.PULL, buffer) then
      return diagnostics.has_published(client, buffer), false
    end
    local key = client.id .. ":" .. buffer
    pulls[key] = pulls[key]
      or vim.tbl_map(function(params)
        return pull(client, buffer, params)
      end, diagnostics.pulls(client, buffer))
    local is_answered = true
    for _, poll in ipairs(pulls[key]) do
      is_answered = poll() and is_answered
    end
    return is_answered, true
  end
end

---A file is loaded only for a server that already runs for its kind.
---@param paths string[]
---@return table<integer, string> paths by buffer
local function served_buffers(paths)
  local buffers = {}
  for _, path in ipairs(#M.clients() > 0 and paths or {}) do
    local buffer = files.loaded(path)
    if not buffer then
      local filetype = vim.filetype.match({ filename = path })
      local is_served = vim.iter(M.clients()):any(function(client)
        return vim.list_contains(vim.tbl_get(client.config, "filetypes") or {}, filetype)
      end)
      if is_served then
        buffers[files.load(path)] = path
      end
    elseif #M.clients(buffer) > 0 then
      buffers[buffer] = path
    end
  end
  return buffers
end

---@param op misar.wire.EditorRequest.await_diagnostics
function M.await_diagnostics(op)
  local buffers = served_buffers(op.paths)
  local hear = hearing()
  local checks = {}
  local busy_at = -QUIET_MS
  pursue(op, function(elapsed)
    checks = {}
    for buffer, path in pairs(buffers) do
      local clients = vim.api.nvim_buf_is_loaded(buffer) and M.clients(buffer) or {}
      if #clients == 0 and elapsed < ATTACH_MS then
        busy_at = elapsed
      end
      for _, client in ipairs(clients) do
        local is_answered, was_asked = hear(client, buffer)
        if is_answered or was_asked or #clients == 1 or diagnostics.may_publish(client) then
          table.insert(checks, { file = path, server = client.name, is_answered = is_answered })
          if not is_answered and (was_asked or elapsed < PUBLISH_MS) then
            busy_at = elapsed
          end
        end
      end
    end
    return elapsed - busy_at >= QUIET_MS
  end, function()
    local found = {}
    for buffer in pairs(buffers) do
      if vim.api.nvim_buf_is_loaded(buffer) then
        vim.list_extend(found, require("misar.focus").diagnostics(buffer))
      end
    end
    return { checks = checks, found = found }
  end)
end

---@param op misar.wire.EditorRequest.dap
function M.dap(op)
  local session = package.loaded.dap and package.loaded.dap.session()
  local answer = session and session.stopped_thread_id
  local pending = false
  if answer and op.command then
    answer = nil
    pending = true
    session:request(op.command, op.arguments, function(_, body)
      answer = body
      pending = false
    end)
  end
  pursue(op, function()
    return not pending
  end, function()
    return answer
  end)
end

return M
