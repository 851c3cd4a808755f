-- The lenses as code actions, from a language server that lives in this process.
local M = {}

local OTHERS_FIRST_MS = 1000

---@param range lsp.Range
---@return lsp.Command[]
local function actions(range)
  return vim.tbl_map(function(lens)
    return { title = "Misar: " .. lens.name, command = "misar.act", arguments = { lens.name, range } }
  end, require("misar.tables").lenses)
end

---@param command lsp.Command
local function act(command)
  local name = command.arguments[1] --[[@as string]]
  local range = command.arguments[2] --[[@as lsp.Range]]
  if vim.deep_equal(range.start, range["end"]) then
    require("misar.chat").on_definition(name)
  else
    vim.cmd({ cmd = "Misar" .. name, range = { range.start.line + 1, range["end"].line + 1 } })
  end
end

---@param dispatchers vim.lsp.rpc.Dispatchers
---@return table
local function server(dispatchers)
  local requests = 0
  local closed = false
  local function close()
    closed = true
    dispatchers.on_exit(0, 0)
  end
  return {
    request = function(method, params, answer, answered)
      requests = requests + 1
      local id = requests
      local result
      if method == "initialize" then
        result = { capabilities = { codeActionProvider = true } }
      elseif method == "textDocument/codeAction" and not params.context.only then
        result = actions(params.range)
      end
      vim.schedule(function()
        if answered then
          answered(id)
        end
        answer(nil, result, id)
      end)
      return true, id
    end,
    notify = function(method)
      return method ~= "exit" or close()
    end,
    is_closing = function()
      return closed
    end,
    terminate = close,
  }
end

---Joins a buffer in the position encoding of its own server, since Neovim warns about a mixture.
---@param buffer integer
function M.offer(buffer)
  local function attach()
    if vim.api.nvim_buf_is_loaded(buffer) then
      local own = require("misar.clients").clients(buffer)[1]
      local config = {
        name = "misar",
        cmd = server,
        offset_encoding = own and own.offset_encoding or "utf-16",
        commands = { ["misar.act"] = act },
      }
      vim.lsp.start(config, {
        bufnr = buffer,
        reuse_client = function(client)
          return client.name == config.name and client.offset_encoding == config.offset_encoding
        end,
      })
    end
  end
  if not vim.b[buffer].misar_actions then
    vim.b[buffer].misar_actions = true
    vim.defer_fn(attach, OTHERS_FIRST_MS)
  end
end

return M
