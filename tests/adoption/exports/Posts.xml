<?xml version="1.0" encoding="utf-8"?>
<posts>
  <row Id="1" PostTypeId="1" AcceptedAnswerId="3" CreationDate="2024-03-01T09:30:00.000" Score="2" Body="&lt;p&gt;Why does my chain skip?&lt;/p&gt;&#xA;" OwnerUserId="7" Title="Chain &amp; cassette" Tags="&lt;chain&gt;&lt;wear&gt;" />
  <row Id="2" PostTypeId="2" ParentId="1" CreationDate="2024-03-03T10:00:00.000" Score="-1" Body="&lt;p&gt;Oil it.&lt;/p&gt;" OwnerDisplayName="guest" />
  <row Id="3" PostTypeId="2" ParentId="1" CreationDate="2024-03-02T10:00:00.000" Score="9" Body="&lt;p&gt;The cassette is worn.&lt;/p&gt;" OwnerUserId="8" />
  <row Id="4" PostTypeId="5" CreationDate="2024-03-04T10:00:00.000" Score="0" Body="About chains." />
  <row Id="5" PostTypeId="2" ParentId="1" CreationDate="2024-03-05T10:00:00.000" DeletionDate="2024-03-06T10:00:00.000" Score="0" Body="SECRET" />
  <row Id="6" PostTypeId="1" CreationDate="2024-03-07T10:00:00.000" Score="0" Body="Which pump?" Title="Pumps" Tags="|tools|tyres|" />
</posts>
