-- Builds the host in the plugin's folder, in the background.
local host = require("misar.host")
local notice = require("misar.notice")
local panel = require("misar.panel")
local scratch = require("misar.scratch")
local tables = require("misar.tables")
local util = require("misar.util")

local fn = vim.fn
local install = tables.install

local M = {}

---@class misar.Build
---@field started integer
---@field said string[] # cargo's lines, without its progress
---@field rest string # the line that has yet to end
---@field done? number
---@field steps? number

---A hidden question has the corner first.
---@param text string
local function show(text)
  if panel.corner_text() == "" then
    pcall(notice.show, text)
  end
end

---@param build misar.Build
local function show_progress(build)
  local stage = install.fetching
  if build.done then
    stage = build.done + install.slow_steps >= build.steps and install.optimising or build.done .. "/" .. build.steps
  end
  local seconds = math.floor((vim.uv.hrtime() - build.started) / 1e9)
  show(install.progress:format(stage, math.floor(seconds / 60), seconds % 60))
end

---@param build misar.Build
---@param text string
local function hear(build, text)
  local lines = vim.split(build.rest .. text, "[\r\n]")
  build.rest = table.remove(lines)
  for _, line in ipairs(lines) do
    local found = fn.matchlist(line, install.steps_pattern)
    if #found > 0 then
      build.done = tonumber(found[2])
      build.steps = tonumber(found[3])
    elseif not util.matches(line, install.noise_pattern) then
      table.insert(build.said, line)
    end
  end
end

---@param build misar.Build
---@param code integer
local function finish(build, code)
  host.is_being_built = false
  show("")
  if code == 0 then
    return util.echo(host.renew() and install.built or install.needs_restart)
  end
  scratch.create("misar://build", build.said)
  util.echo(install.failed:format(fn.matchstr(build.said, "\\C^error")), "error")
end

function M.start()
  local cargo = fn.executable("cargo") == 1 and "cargo" or vim.fs.normalize("~/.cargo/bin/cargo")
  if host.is_being_built then
    return util.echo(install.under_way)
  elseif fn.filereadable(tables.folder .. "/Cargo.toml") == 0 then
    return util.echo(install.embedded)
  elseif fn.executable(cargo) == 0 then
    return util.echo(install.no_cargo, "error")
  end
  host.is_being_built = true
  vim.cmd("silent! helptags " .. fn.fnameescape(tables.folder .. "/doc"))
  local build = { started = vim.uv.hrtime(), said = {}, rest = "" }
  local ticker = fn.timer_start(1000, function()
    show_progress(build)
  end, { ["repeat"] = -1 })
  fn.jobstart(vim.iter({ cargo, install.arguments, tables.folder .. "/target" }):flatten():totable(), {
    cwd = tables.folder,
    env = install.environment,
    on_stderr = function(_, lines)
      hear(build, table.concat(lines, "\n"))
    end,
    on_exit = function(_, code)
      fn.timer_stop(ticker)
      finish(build, code)
    end,
  })
  show_progress(build)
end

return M
