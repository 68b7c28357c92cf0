<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="rowgate">
  <testsuite name="{{ report.subject() }}" tests="{{ runs.len() }}" failures="{{ report.summary.runs.failed }}" errors="{{ report.summary.runs.errors }}">
  {%- for run in runs %}
    <testcase name="{{ run.label }}" classname="{{ run.trace.task.category() }}" time="{{ "{:.3}"|format(run.trace.latency_ms / 1000.0) }}">
    {%- match run.trace.outcome() %}
      {%- when Outcome::Pass %}
      {%- when Outcome::Fail %}
      <failure message="{{ run.trace.faults().join("; ") }}"/>
      {%- when Outcome::Error %}
      <error message="{{ run.trace.faults().join("; ") }}"/>
    {%- endmatch %}
      <system-out>{{ run.trace.answer }}</system-out>
    </testcase>
  {%- endfor %}
  </testsuite>
{%- if report.mutations.is_some() %}
  <testsuite name="Broken policies" tests="{{ report.breaks().len() }}" failures="{{ report.breaks_with(Outcome::Fail) }}" errors="{{ report.breaks_with(Outcome::Error) }}">
  {%- for mutation in report.breaks() %}
    <testcase name="{{ mutation.broken.title() }}" classname="mutation">
    {%- match mutation.outcome() %}
      {%- when Outcome::Pass %}
      {%- when Outcome::Fail %}
      <failure message="{{ mutation.finding() }}"/>
      {%- when Outcome::Error %}
      <error message="{{ mutation.finding() }}"/>
    {%- endmatch %}
    </testcase>
  {%- endfor %}
  </testsuite>
{%- endif %}
</testsuites>
